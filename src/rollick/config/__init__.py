"""ML-Agents' YAML schema and flags, as typed settings."""
