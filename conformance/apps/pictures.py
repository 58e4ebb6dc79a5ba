"""Compares pictures that two implementations of one filter made."""

import math
from collections.abc import Sequence

from .application import Failure, Report


def compare(found: Sequence[float], expected: Sequence[float], peak: float, least_decibels: float) -> Report:
    """Judges by the peak signal-to-noise ratio."""
    if len(found) != len(expected) or len(set(expected)) < 2:
        raise Failure(f"{len(found)} values, against {len(expected)} that take {len(set(expected))} levels")
    error = math.dist(found, expected) / math.sqrt(len(found))
    if error == 0:
        return Report("equal to the CPU's")
    decibels = 20 * math.log10(peak / error)
    if not decibels >= least_decibels:
        raise Failure(f"{decibels:.0f} dB from the CPU's, where {least_decibels:g} are needed")
    return Report(f"{decibels:.0f} dB from the CPU's")
