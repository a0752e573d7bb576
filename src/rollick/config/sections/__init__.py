"""The typed sections of a configuration."""
