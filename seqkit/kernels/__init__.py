"""Numba kernels for the CPU: fused LSTM and GRU layers, forward and backward, and the CTC loss."""
