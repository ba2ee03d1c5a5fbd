"""What the reference agents run in the sandbox: standard library and relative imports only."""
