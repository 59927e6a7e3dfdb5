"""The recipe format: its keys, the layer notation, and each layer's declaration."""
