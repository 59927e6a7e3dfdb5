"""Files to tables and back, one module per format."""
