"""Reading ML-Agents' own checkpoints."""
