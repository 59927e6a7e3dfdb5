"""The task and the data keys that `init` guesses for a file."""
