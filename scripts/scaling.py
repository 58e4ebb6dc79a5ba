#!/usr/bin/env python3
"""Measures how the compiler's time and memory grow when a program of each shape grows tenfold.

Usage: scripts/run.sh scripts/scaling.py [SHAPE...]

Each figure is of `scoria translate` on SPIR-V, less the same for an empty kernel. So it leaves out clang, and the
Vulkan driver's own compiler.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SCORIA = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target")) / "release/scoria"


def each(count: int, line: Callable[[int], str]) -> str:
    return "\n".join(map(line, range(count)))


def kernel(body: str, before: str = "") -> str:
    return f"{before}\nkernel void k(global uint *p, uint n) {{\nuint x = p[get_global_id(0)];\n{body}\n*p = x;\n}}"


# Each shape's smaller size, and its source for a size.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "arithmetic": (3000, lambda n: kernel(each(n, lambda i: f"x = (x ^ x >> 7) * {2 * i + 3} + n;"))),
    "accesses": (1000, lambda n: kernel(each(n, lambda i: f"p[x % {i + 2}] += x; x += p[get_global_id(0) + {i}];"))),
    "branches": (1000, lambda n: kernel(each(n, lambda i: f"if (x % {i + 2} == 1) p[{i}] = x; else x += p[n];"))),
    "loops": (200, lambda n: kernel(each(n, lambda i: f"for (uint i = 0; i < n; i++) x = x * {2 * i + 3} + p[i];"))),
    "returns": (1000, lambda n: kernel(each(n, lambda i: f"if (p[{i}] == x) return; p[x] = {i};"))),
    "cases": (
        1000,
        lambda n: kernel("switch (n) {" + each(n, lambda i: f"case {3 * i}: x *= p[{i}]; break;") + "}"),
    ),
    "calls": (
        1000,
        lambda n: kernel(
            each(n, lambda i: f"x = f{i}(x, p);"),
            each(
                n, lambda i: f"uint f{i}(uint x, global uint *p) {{ uint a[2] = {{x, p[{i}]}}; return a[0] * a[1]; }}"
            ),
        ),
    ),
    "builtins": (300, lambda n: kernel(each(n, lambda i: f"x += as_uint(exp(as_float(x + {i})));"))),
    "table": (30_000, lambda n: kernel("x = t[x];", "constant uint t[] = {" + each(n, lambda i: f"{i},") + "};")),
}


def measure(source: str, scratch: Path) -> tuple[int, float, int]:
    """The bytes of a program's SPIR-V, and the CPU seconds and the peak bytes of translating it."""
    text, module = scratch / "k.cl", scratch / "k.spv"
    text.write_text(source)
    subprocess.run([SCORIA, "translate", text, "--front-end-only", "--output", module], check=True)
    usages = []
    for _ in range(3):
        process = subprocess.Popen([SCORIA, "translate", module, "--output", os.devnull])
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit("the translation failed")
        usages.append(usage)
    seconds = min(usage.ru_utime + usage.ru_stime for usage in usages)
    return module.stat().st_size, seconds, min(usage.ru_maxrss for usage in usages) * 1024


def main() -> None:
    print("| Shape | SPIR-V, MB | CPU s | Time grew | Memory, MB | Memory grew |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        _, base_seconds, base_bytes = measure(kernel(""), Path(scratch))
        for name in sys.argv[1:] or SHAPES:
            size, source = SHAPES[name]
            small, large = (measure(source(count), Path(scratch)) for count in (size, 10 * size))
            seconds, memory = large[1] - base_seconds, large[2] - base_bytes
            growth = seconds / (small[1] - base_seconds), memory / (small[2] - base_bytes)
            print(
                f"| {10 * size:,} {name} | {large[0] / 1e6:.1f} | {seconds:.2f} | {growth[0]:.1f} "
                f"| {memory / 1e6:.0f} | {growth[1]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
