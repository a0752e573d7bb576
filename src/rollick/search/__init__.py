"""Many runs of one configuration: over seeds, and in search of better settings."""
