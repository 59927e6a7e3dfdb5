"""The pretrained forecaster."""
