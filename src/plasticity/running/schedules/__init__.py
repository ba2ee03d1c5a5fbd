"""What is played next, and when it is enough."""
