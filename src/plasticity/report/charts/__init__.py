"""Charts as plain data, for the page and for figures."""
