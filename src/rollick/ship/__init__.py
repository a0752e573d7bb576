"""Comparing trained models, and making the ones that a game ships."""
