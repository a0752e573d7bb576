"""Copies of Unity's example games, with all their areas stepped as arrays."""
