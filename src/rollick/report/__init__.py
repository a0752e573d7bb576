"""The HTML page of `rollick report`."""
