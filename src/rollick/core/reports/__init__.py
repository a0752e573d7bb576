"""Turning agents' reports, one by one, into the columns of a `Step`."""
