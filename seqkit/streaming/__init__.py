"""Predicting from rows as they arrive, with a history for each id."""
