"""Carrying trained networks over to a game, or to settings, that have changed."""
