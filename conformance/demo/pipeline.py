"""The demo's pipe program, through pyopencl: a producer, a filter and a consumer, joined by two pipes."""

import math
from pathlib import Path

import numpy as np
import pyopencl as cl

NUMBERS = 1 << 17


def main() -> None:
    platform = next(platform for platform in cl.get_platforms() if platform.name == "Scoria")
    context = cl.Context(platform.get_devices()[:1])
    queue = cl.CommandQueue(context)
    source = (Path(__file__).parent / "src" / "pipeline.cl").read_text()
    program = cl.Program(context, source).build("-cl-std=CL2.0")
    numbers, primes = (cl.Pipe(context, cl.mem_flags.READ_WRITE, 4, NUMBERS, ()) for _ in range(2))
    found = np.zeros(2, np.uint32)
    totals = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=found)

    program.produce(queue, (NUMBERS,), (64,), numbers)
    program.filter(queue, (NUMBERS,), None, numbers, primes)
    program.consume(queue, (1024,), None, primes, totals)
    cl.enqueue_copy(queue, found, totals)

    expected = [n for n in range(2, 2 + NUMBERS) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
    if found.tolist() != [len(expected), sum(expected)]:
        raise SystemExit(f"the count and sum are {found}, and the host's are {len(expected)} and {sum(expected)}")
    print(f"{platform.name}: {found[0]} primes out of {NUMBERS} numbers through two pipes, as on the host")


if __name__ == "__main__":
    main()
