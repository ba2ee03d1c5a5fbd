"""What the replies of each API say, read alike for our own clients and for the gateway."""
