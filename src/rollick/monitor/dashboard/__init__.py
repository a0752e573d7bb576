"""Stored runs, and how they are shown: as a diagnosis, a live dashboard, or that page frozen."""
