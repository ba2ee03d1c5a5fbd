"""Office work under unwritten rules that a seed makes, so that the truth about it is known."""
