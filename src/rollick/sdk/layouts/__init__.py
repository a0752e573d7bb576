"""Unity's observation layouts, on arrays with a row for each of n agents.

The sensors of one agent and the batched built-in games both use these.
"""
