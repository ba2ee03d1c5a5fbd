"""What makes a run fit to pass on: no local path and no secret."""
