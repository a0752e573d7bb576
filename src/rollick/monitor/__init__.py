"""What a run records, what the diagnosis makes of that, and the dashboard that shows it."""
