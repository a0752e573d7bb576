"""Players, and the match runner that every command and run plays with. It needs no PyTorch."""
