"""The loop, its schedules, what makes two runs the same, and resuming."""
