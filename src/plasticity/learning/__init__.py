"""Ways of learning, and the checks that a new inventory must pass."""
