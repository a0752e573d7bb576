"""How a gradient step runs: captured and replayed, on any device and any number of them."""
