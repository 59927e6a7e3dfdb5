"""The run folder, and its graph on ONNX Runtime."""
