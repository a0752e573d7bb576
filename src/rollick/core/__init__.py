"""What games and learners agree on. NumPy only."""
