"""`improve`: race ways of learning, confirm the winner, and hand it over."""
