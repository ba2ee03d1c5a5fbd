"""Harnesses that are programs in the sandbox: the coding CLIs and `command`."""
