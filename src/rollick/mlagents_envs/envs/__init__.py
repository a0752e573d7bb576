"""Wrappers with the interfaces of Gym and of PettingZoo 1.15, which use Gymnasium's spaces."""
