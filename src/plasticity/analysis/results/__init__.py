"""What runs have measured: curves, costs and comparisons."""
