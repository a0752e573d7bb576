"""Wrappers with the interfaces of the old Gym and of PettingZoo 1.15, on Gymnasium's spaces."""
