"""What the tasks with one prediction for each sequence or window share."""
