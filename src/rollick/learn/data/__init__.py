"""Experience: batches of trajectories, the buffers that hold them, and returns."""
