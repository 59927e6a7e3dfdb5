"""The pretrained forecaster's network."""
