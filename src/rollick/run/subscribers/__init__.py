"""The features of a run that belong to no larger subject. `order.py` lists all subscribers."""
