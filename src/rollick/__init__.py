"""Train game agents."""
