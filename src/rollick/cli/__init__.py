"""The commands of `rollick`: their flags, and what they print."""
