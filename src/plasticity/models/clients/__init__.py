"""Our own calls to the providers' models."""
