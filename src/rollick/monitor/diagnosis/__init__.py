"""Why an agent does not learn: the evidence that a game leaves, and the rules that read it."""
