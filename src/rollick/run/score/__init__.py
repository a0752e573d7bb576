"""How good a behavior's models are, which is the best, and when more steps would add little."""
