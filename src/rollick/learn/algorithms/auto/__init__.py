"""`trainer_type: auto`: two methods that reuse their steps, and the choices made for the user."""
