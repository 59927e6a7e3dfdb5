"""The layouts of data that tasks work on, one of which each task names."""
