"""Fused LSTM and GRU recurrences for the CPU, forward and backward, in Numba."""
