"""What seqkit does, as functions that return values and never print."""
