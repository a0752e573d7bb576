"""What the commands, and the functions behind them, show in a terminal."""
