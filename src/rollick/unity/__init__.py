"""The trainer's side of the ML-Agents protocol, as an `Environment`."""
