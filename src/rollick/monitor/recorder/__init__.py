"""What a run measures for its diagnosis. None of it changes what is learnt."""
