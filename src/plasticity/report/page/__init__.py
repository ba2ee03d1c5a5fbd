"""The HTML page, as a file or served live."""
