"""From a recipe's files, or a file of new data, to one table."""
