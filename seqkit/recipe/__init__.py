"""What a recipe may say: its keys, the layer notation, and each layer's declaration."""
