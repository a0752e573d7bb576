"""What a run takes from a checkpoint: finding it, planning the start, and loading it."""
