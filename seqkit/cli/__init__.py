"""The command line: parses the options, calls a workflow and prints the result."""
