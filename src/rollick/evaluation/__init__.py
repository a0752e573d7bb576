"""Playing a game without learning: to score models, to watch them, or by hand."""
