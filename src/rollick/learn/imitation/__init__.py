"""Learning to act as recordings or another policy do."""
