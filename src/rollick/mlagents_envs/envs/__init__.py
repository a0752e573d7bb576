"""Wrappers for Gym and PettingZoo, with the old interfaces or with Gymnasium's."""
