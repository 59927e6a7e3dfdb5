"""Serves a run's predictions over HTTP. Importing any module here needs the `serve` extra."""
