"""Unity's messages, and the arrays that they hold."""
