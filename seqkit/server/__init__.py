"""A run behind HTTP. Importing any module here needs the `serve` extra."""
