"""Gymnasium and PettingZoo, in both directions, and the loading of Python games by name."""
