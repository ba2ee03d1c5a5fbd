"""The sandbox on Linux: bubblewrap or Landlock, and the program that runs inside."""
