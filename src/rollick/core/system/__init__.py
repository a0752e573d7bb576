"""Processes, imports and file names, as each operating system needs them."""
