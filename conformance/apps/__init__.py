"""Runs real applications, unmodified, on the driver."""
