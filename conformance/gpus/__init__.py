"""Compiles a corpus of kernels with real GPUs' compilers, on a machine that has no GPU."""
