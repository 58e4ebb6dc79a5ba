"""The program of docs/debugging.md: blurs a signal but not its edges, and compares the result with numpy's."""

import argparse
from pathlib import Path

import numpy as np
import pyopencl as cl

SAMPLES = 1 << 20
GROUP = 64
SIGMA = 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--resident", action="store_true", help="keep the signal on the device between steps")
    options = parser.parse_args()

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    blur = cl.Program(context, options.kernel.read_text()).build().blur
    expected = np.random.default_rng(1).random(SAMPLES, np.float32)
    signal = expected.copy()
    source, target = (cl.Buffer(context, cl.mem_flags.READ_WRITE, signal.nbytes) for _ in range(2))
    for step in range(options.steps):
        if step == 0 or not options.resident:
            cl.enqueue_copy(queue, source, signal)
        blur(queue, (SAMPLES,), (GROUP,), source, target, np.int32(SAMPLES), np.float32(SIGMA))
        if step == options.steps - 1 or not options.resident:
            cl.enqueue_copy(queue, signal, target)
        source, target = target, source

    for _ in range(options.steps):
        padded = np.pad(expected, 1, "edge")
        neighbours = np.stack([padded[:-2], padded[2:]])
        weights = np.exp(-0.5 * ((neighbours - expected) / SIGMA) ** 2)
        expected = (expected + (weights * neighbours).sum(0)) / (1 + weights.sum(0))
    print(f"{np.count_nonzero(~np.isclose(signal, expected, 1e-4))} of {SAMPLES} samples are wrong")


if __name__ == "__main__":
    main()
