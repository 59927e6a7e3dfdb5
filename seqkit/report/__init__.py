"""The report page, and pictures as files."""
