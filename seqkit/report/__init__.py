"""The report page, and plots as files."""
