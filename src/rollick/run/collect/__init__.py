"""Playing the game with the newest weights, and gathering its steps into batches."""
