"""The numba kernels that measure stone."""
