"""Runs one family of dpctl's operations in one kind of memory, and compares each with numpy.

Without arguments it prints the families. Each operation runs twice, and the second run is timed.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# An operation takes numpy or dpctl.tensor, which share the array API, and then its operands.
Operation = tuple[str, Callable[..., Any], list[Any]]
RANDOM = np.random.default_rng(7)


def array(dtype: str, *shape: int, low: int = -9, high: int = 9) -> Any:
    if dtype[0] == "c":
        return (array("f8", *shape) + 1j * array("f8", *shape)).astype(dtype)
    values = RANDOM.uniform(low, high, shape) if dtype[0] == "f" else RANDOM.integers(low, high, shape)
    return values.astype(dtype)


def elementwise() -> Iterator[Operation]:
    for dtype in ("i1", "u2", "i4", "i8", "f2", "f4", "f8", "c8"):
        yield f"a * b + a, {dtype}", lambda xp, a, b: a * b + a, [array(dtype, 100_003), array(dtype, 100_003)]
    for dtype in ("f4", "f8", "c16"):
        yield f"sin and exp, {dtype}", lambda xp, a: xp.sin(a) + xp.exp(a / 4), [array(dtype, 100_003)]
    yield "strided", lambda xp, a, b: a[::-2, 1::3].T - b, [array("f4", 300, 301), array("f4", 150)]
    yield "broadcast rows", lambda xp, a, b: a + b, [array("f4", 300, 301), array("f4", 301)]
    yield "division", lambda xp, a, b: a // b + a % b, [array("i8", 5000), array("i8", 5000, low=1)]
    yield "where", lambda xp, a, b: xp.where(a > b, a, xp.abs(b)), [array("i2", 70, 71), array("i2", 70, 71)]
    yield "conversion", lambda xp, a: xp.astype(a, "i4"), [array("f8", 5000)]


def reductions() -> Iterator[Operation]:
    for dtype in ("i4", "i8", "f4", "f8", "c8"):
        yield f"sum, {dtype}", lambda xp, a: xp.sum(a), [array(dtype, 1_000_003, low=0)]
    for axis in (0, 1):
        for name in ("sum", "max", "argmin", "mean"):
            operands = [array("f4", 403, 1031, low=0)]
            yield f"{name} along {axis}", lambda xp, a, n=name, k=axis: getattr(xp, n)(a, axis=k), operands
    yield "product", lambda xp, a: xp.prod(a), [2 * array("i8", 5000) + 1]
    yield "product of floats", lambda xp, a: xp.prod(a), [1 + array("f8", 5000) / 1000]
    yield "min", lambda xp, a: xp.min(a), [array("i4", 100_003, low=-(10**6), high=10**6)]
    yield "any and all", lambda xp, a: xp.any(a > 7, axis=1) ^ xp.all(a > -9, axis=1), [array("i1", 500, 20)]


def scans() -> Iterator[Operation]:
    for dtype in ("i4", "i8", "f4", "f8"):
        yield f"sums, {dtype}", lambda xp, a: xp.cumulative_sum(a), [array(dtype, 100_003, low=0)]
    yield "sums of rows", lambda xp, a: xp.cumulative_sum(a, axis=1), [array("i8", 37, 3001)]
    yield "products", lambda xp, a: xp.cumulative_prod(a), [2 * array("i8", 5000) + 1]


def sorts() -> Iterator[Operation]:
    for dtype in ("i4", "u8", "f4", "f8"):
        yield f"sort, {dtype}", lambda xp, a: xp.sort(a), [array(dtype, 50_003, low=0, high=200)]
    yield "argsort", lambda xp, a: xp.argsort(a, stable=True), [array("i4", 20_011)]
    yield "sort rows", lambda xp, a: xp.sort(a, axis=1), [array("f4", 33, 700)]
    yield "search", lambda xp, a, b: xp.searchsorted(a, b), [np.sort(array("f4", 5000)), array("f4", 3000)]
    yield "unique", lambda xp, a: xp.sort(xp.unique_values(a)), [array("i4", 5000, high=900)]


def radix_sorts() -> Iterator[Operation]:
    for dtype in ("u1", "i2"):
        for size in (300, 50_003):
            yield f"sort {size}, {dtype}", lambda xp, a: xp.sort(a), [array(dtype, size, low=0, high=200)]
    yield "argsort", lambda xp, a: xp.argsort(a, stable=True), [array("i2", 20_011)]


def indexing() -> Iterator[Operation]:
    def assigned(xp: Any, a: Any, values: Any) -> Any:
        copy = a + 0
        copy[a > 0] = 5
        copy[::3] = values
        return copy

    yield "mask", lambda xp, a: a[a > 2], [array("f4", 100_003)]
    yield "take", lambda xp, a, i: a[i], [array("f8", 900, 7), array("i8", 5000, low=0, high=900)]
    yield "pairs", lambda xp, a, i: a[i, i // 2], [array("i2", 90, 70), array("i8", 500, low=0, high=90)]
    yield "nonzero", lambda xp, a: xp.stack(xp.nonzero(a > 6)), [array("i4", 100, 103)]
    yield "assign", assigned, [array("i4", 3000), array("i4", 1000)]
    yield "roll and join", lambda xp, a: xp.concat([xp.roll(a, 17, axis=1), xp.flip(a)]), [array("f4", 50, 61)]


def products() -> Iterator[Operation]:
    for dtype in ("i4", "f4", "f8", "c8"):
        yield f"matmul, {dtype}", lambda xp, a, b: a @ b, [array(dtype, 200, 301), array(dtype, 301, 150)]
    yield "batched", lambda xp, a, b: a @ b.mT, [array("f4", 5, 40, 33), array("f4", 5, 20, 33)]
    yield "thin", lambda xp, a, b: a @ b, [array("f4", 3, 20_000), array("f4", 20_000, 2)]
    yield "vecdot", lambda xp, a, b: xp.vecdot(a, b), [array("f8", 60, 2000), array("f8", 60, 2000)]


FAMILIES = {
    family.__name__: family for family in (elementwise, reductions, scans, sorts, radix_sorts, indexing, products)
}


def agree(found: Any, expected: Any) -> bool:
    """Real numbers may be summed in another order, so their errors count against the largest."""
    if found.shape != expected.shape:
        return False
    if expected.dtype.kind not in "fc":
        return bool(np.array_equal(found, expected))
    return bool(np.abs(found - expected).max() <= 64 * np.finfo(expected.dtype).eps * np.abs(expected).max())


def main(family: str, memory: str) -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    import dpctl.tensor as dpt

    seconds, wrong, count = 0.0, [], 0
    for name, operation, operands in FAMILIES[family]():
        copies = [dpt.asarray(operand, usm_type=memory) for operand in operands]
        first = dpt.asnumpy(operation(dpt, *copies))
        started = time.perf_counter()
        result = operation(dpt, *copies)
        result.sycl_queue.wait()
        seconds, count = seconds + time.perf_counter() - started, count + 1
        expected = np.asarray(operation(np, *operands))
        if not (agree(first, expected) and agree(dpt.asnumpy(result), expected) and result.usm_type == memory):
            wrong.append(name)
    if wrong:
        sys.exit(f"not as numpy: {'; '.join(wrong)}")
    print(f"{count} operations, {1000 * seconds:.1f} ms when warm")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*FAMILIES)
    else:
        main(*sys.argv[1:])
