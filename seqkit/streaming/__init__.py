"""Reading rows as they arrive, and the history of each id."""
