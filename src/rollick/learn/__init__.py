"""Experience, and the algorithms that learn from it."""
