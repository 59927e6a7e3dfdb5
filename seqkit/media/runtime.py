"""ONNX Runtime, set up for callers that run side by side."""

import onnxruntime


def session_of(graph: bytes) -> onnxruntime.InferenceSession:
    """From bytes, so that a stranger's model has no folder from which to name other files."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
