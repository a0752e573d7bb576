"""The learners' process, and how the run reaches it."""
