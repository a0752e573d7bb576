"""One plugin of each kind. `pyproject.toml` names them."""
