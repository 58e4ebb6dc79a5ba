"""Runs OpenCV on a 4K frame. It answers rounds as the benchmarks' own workers do, for the one that it is given."""

import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy

WIDTH, HEIGHT = 3840, 2160
# Enough that the wait after them counts for little.
FRAMES = 16
TURN = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 20, 1.1)

# Each is given the frame in colour and in grey.
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "bilateral": lambda _, grey: cv2.bilateralFilter(grey, 7, 30, 5),
    "blur": lambda colour, _: cv2.GaussianBlur(colour, (7, 7), 1.5),
    "canny": lambda _, grey: cv2.Canny(grey, 40, 100),
    "grey": lambda colour, _: cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY),
    "median": lambda _, grey: cv2.medianBlur(grey, 5),
    "resize": lambda colour, _: cv2.resize(colour, (2560, 1440)),
    "sobel": lambda _, grey: cv2.Sobel(grey, cv2.CV_32F, 1, 0),
    "warp": lambda colour, _: cv2.warpAffine(colour, TURN, (WIDTH, HEIGHT)),
}


def main() -> None:
    operation = OPERATIONS[sys.argv[1].removeprefix("opencv-")]
    noise = numpy.random.default_rng(1).integers(0, 256, (HEIGHT // 12, WIDTH // 12, 3), numpy.uint8)
    colour = cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    arrays = [colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)]
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV did not take the device")
    frames = [*map(cv2.UMat, arrays)]
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(FRAMES):
            operation(*frames)
        cv2.ocl.finish()
        print((time.perf_counter() - start) / FRAMES, flush=True)
    # A rounding can tip a decision, such as whether a pixel is on an edge.
    outliers = numpy.mean(abs(operation(*frames).get().astype(float) - operation(*arrays)) > 1)
    if outliers > 0.01:
        sys.exit(f"{outliers:.1%} of the values are not the CPU's")


main()
