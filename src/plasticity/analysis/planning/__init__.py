"""What a study will cost and tell, before it is paid for."""
