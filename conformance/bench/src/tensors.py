"""Runs tinygrad. It answers rounds as the benchmarks' own workers do, for the benchmark that its argument names."""

import os
import sys
import time
from collections.abc import Callable
from typing import TypeAlias

os.environ["DEV"] = "CL"

import numpy
from tinygrad import Tensor, TinyJit

Array: TypeAlias = numpy.typing.NDArray[numpy.float32]
Step = tuple[Callable[..., Tensor], list[Array], Array]


def random(*shape: int) -> Array:
    return numpy.random.default_rng(shape).uniform(-1, 1, shape).astype(numpy.float32)


def product(scale: int) -> Step:
    a, b = random(512 * scale, 768 * scale), random(768 * scale, 512 * scale)
    return lambda a, b: a @ b, [a, b], a @ b


def training(scale: int) -> Step:
    """The gradient of a layer's weights."""
    x, w = random(256 * scale, 784), random(784, 128 * scale)
    right = 2 * x.T @ (x @ w).clip(0) / (x.shape[0] * w.shape[1])
    return lambda x, w: (x @ w).relu().square().mean().gradient(w)[0], [x, w], right


def attention(scale: int) -> Step:
    q = random(8, 256 * scale, 64)
    weights = numpy.exp(q @ q.swapaxes(1, 2) / 8)
    return lambda q: q.scaled_dot_product_attention(q, q), [q], weights / weights.sum(-1, keepdims=True) @ q


def main() -> None:
    steps = {"product": product, "training": training, "attention": attention}
    _, name, *is_large = sys.argv[1].split("-")
    function, inputs, right = steps[name](4 if is_large else 1)
    tensors = [Tensor(array).realize() for array in inputs]
    step = TinyJit(lambda *tensors: function(*tensors).realize())
    # The first two calls trace and capture.
    for _ in range(2):
        step(*tensors)
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        step(*tensors).numpy()
        print(time.perf_counter() - start, flush=True)
    numpy.testing.assert_allclose(step(*tensors).numpy(), right, atol=1e-4 * abs(right).max())


main()
