"""Frozen pretrained backbones, as ONNX graphs."""
