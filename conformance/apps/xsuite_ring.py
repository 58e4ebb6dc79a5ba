"""Tracks particles round a ring of the usual magnets with Xsuite, and prints where they end, as JSON."""

import json
import math
import sys
import time

import numpy as np
import xobjects as xo
import xtrack as xt

CELLS = 8
TURNS = 5
PARTICLES = 64


def ring() -> xt.Line:
    elements = []
    for sign in [1, -1] * CELLS:
        elements += [
            xt.Quadrupole(length=0.5, k1=0.4 * sign),
            xt.Drift(length=0.5),
            xt.Sextupole(length=0.2, k2=0.1 * sign),
            xt.Multipole(knl=[0, 0, 0, 0.01]),
            xt.Bend(length=3.0, angle=math.pi / CELLS),
            xt.Drift(length=0.8),
        ]
    elements += [xt.Cavity(voltage=1e5, frequency=1e7), xt.LimitEllipse(a=0.1, b=0.1), xt.Marker()]
    line = xt.Line(elements=elements)
    line.particle_ref = xt.Particles(p0c=2e9)
    return line


def main() -> None:
    context = xo.ContextPyopencl() if sys.argv[1] == "opencl" else xo.ContextCpu()
    line = ring()
    offsets = np.linspace(-1e-3, 1e-3, PARTICLES)
    particles = xt.Particles(p0c=2e9, x=offsets, y=offsets[::-1], delta=offsets / 10, _context=context)
    start = time.perf_counter()
    line.build_tracker(_context=context)
    line.track(particles, num_turns=TURNS)
    names = ["x", "px", "y", "py", "zeta", "delta", "at_turn"]
    ends = [float(value) for name in names for value in context.nparray_from_context_array(getattr(particles, name))]
    print(json.dumps({"seconds": time.perf_counter() - start, "ends": ends}))


main()
