"""Scoria, an OpenCL driver that runs on Vulkan.

The wheel puts the driver and the `scoria` command in this directory. Programs reach the driver through an OpenCL
loader, so there is nothing to import.
"""
