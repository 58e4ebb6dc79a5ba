"""Runs the Khronos suite and piglit, one process per test, against checked-in expectations."""
