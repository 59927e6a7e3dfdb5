"""Opening a graph on ONNX Runtime."""

import onnxruntime


def session_of(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """From bytes, so that a stranger's model has no folder from which to name other files.

    One thread suits callers that run batches side by side.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
