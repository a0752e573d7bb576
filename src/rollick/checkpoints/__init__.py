"""The results folder, its checkpoints, and how a run starts from them."""
