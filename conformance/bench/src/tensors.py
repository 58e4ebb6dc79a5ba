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


def product() -> Step:
    a, b = random(512, 768), random(768, 512)
    return lambda a, b: a @ b, [a, b], a @ b


def training() -> Step:
    """The gradient of a layer's weights."""
    x, w = random(256, 784), random(784, 128)
    return lambda x, w: (x @ w).relu().square().mean().gradient(w)[0], [x, w], x.T @ (x @ w).clip(0) / (128 * 128)


def attention() -> Step:
    q = random(8, 256, 64)
    weights = numpy.exp(q @ q.swapaxes(1, 2) / 8)
    return lambda q: q.scaled_dot_product_attention(q, q), [q], weights / weights.sum(-1, keepdims=True) @ q


def main() -> None:
    steps = {"product": product, "training": training, "attention": attention}
    function, inputs, right = steps[sys.argv[1].removeprefix("tinygrad-")]()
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
    numpy.testing.assert_allclose(step(*tensors).numpy(), right, atol=1e-3)


main()
