"""What an episode is, who has won it, and the score that episodes add up to."""
