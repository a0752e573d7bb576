"""The rules. Each is a pure function from `Evidence` to a `Finding`, or to None."""
