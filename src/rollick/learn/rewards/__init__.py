"""Reward signals: the game's own reward, curiosity, RND and GAIL."""
