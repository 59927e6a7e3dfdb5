"""Opening a graph on ONNX Runtime."""

import onnxruntime


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """Opens a session from bytes, so that an untrusted model has no folder from which to load other files.

    One thread suits callers that run batches in parallel.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
