"""The numba kernels that find and measure particles."""
