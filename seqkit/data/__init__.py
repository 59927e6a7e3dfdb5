"""Tables to sequences: columns, time, splits, vocabularies, windows and batches."""
