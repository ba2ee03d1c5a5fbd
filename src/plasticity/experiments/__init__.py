"""`ablate` and `evaluate`: games that test what an inventory is worth."""
