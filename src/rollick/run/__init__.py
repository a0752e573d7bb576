"""A training run: the collector, the loop that drives it, and what is reported."""
