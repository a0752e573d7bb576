"""Players on other machines, through Ray."""
