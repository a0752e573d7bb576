"""Playing a game without learning: players, the match runner, and what is made of its matches."""
