"""The learners, the recipes that set them up, and the data and rewards that they learn from."""
