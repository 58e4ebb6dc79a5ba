"""Runs one operation of OpenCV on a UMat and on an array, and compares. With no argument, lists the operations."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy

WIDTH, HEIGHT = 320, 240


@dataclass(frozen=True)
class Operation:
    # Two inputs of this kind: `colour` and `grey` have bytes, and `real` has floats from 0 to 1.
    kind: str
    apply: Callable[[Any, Any], Any]
    tolerance: float = 0
    # The share of values that may be beyond the tolerance, where a rounding can tip a decision.
    outliers: float = 0


def optical_flow(before: Any, after: Any) -> Any:
    # OpenCV computes a flow on the device only if that is where it is to go.
    flow = cv2.UMat(HEIGHT, WIDTH, cv2.CV_32FC2) if isinstance(before, cv2.UMat) else None
    return cv2.calcOpticalFlowFarneback(before, after, flow, 0.5, 2, 13, 2, 5, 1.1, 0)


TURN = cv2.getRotationMatrix2D((150, 110), 20, 1.1)
DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))

OPERATIONS = {
    "add_weighted": Operation("colour", lambda a, b: cv2.addWeighted(a, 0.3, b, 0.6, 4), 1),
    "bilateral_filter": Operation("grey", lambda a, _: cv2.bilateralFilter(a, 7, 30, 5), 1),
    "box_filter": Operation("colour", lambda a, _: cv2.blur(a, (7, 7)), 1),
    "canny": Operation("grey", lambda a, _: cv2.Canny(a, 40, 100), 0, 0.005),
    "clahe": Operation("grey", lambda a, _: cv2.createCLAHE().apply(a), 1),
    "corner_harris": Operation("real", lambda a, _: cv2.cornerHarris(a, 3, 3, 0.04), 1e-6),
    "dft": Operation("real", lambda a, _: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE), 1e-5),
    "equalize_hist": Operation("grey", lambda a, _: cv2.equalizeHist(a), 1),
    "erode": Operation("grey", lambda a, _: cv2.erode(a, DISC)),
    "exp": Operation("real", lambda a, _: cv2.exp(a), 1e-5),
    "farneback": Operation("grey", optical_flow, 0.1, 0.02),
    "gaussian_blur": Operation("colour", lambda a, _: cv2.GaussianBlur(a, (7, 7), 1.5), 1),
    "integral": Operation("grey", lambda a, _: cv2.integral(a)),
    "match_template": Operation("real", lambda a, b: cv2.matchTemplate(a, cv2.resize(b, (8, 6)), cv2.TM_CCORR), 1e-3),
    "median_blur": Operation("grey", lambda a, _: cv2.medianBlur(a, 5)),
    "min_max": Operation("real", lambda a, _: cv2.minMaxLoc(a)[:2]),
    "non_local_means": Operation("grey", lambda a, _: cv2.fastNlMeansDenoising(a, None, 8, 5, 9), 1),
    "pyramid": Operation("colour", lambda a, _: cv2.pyrUp(cv2.pyrDown(a)), 1),
    "resize_area": Operation("colour", lambda a, _: cv2.resize(a, (97, 71), interpolation=cv2.INTER_AREA), 1),
    "resize_linear": Operation("grey", lambda a, _: cv2.resize(a, (500, 333)), 1),
    "sobel": Operation("grey", lambda a, _: cv2.Sobel(a, cv2.CV_32F, 1, 0)),
    "sum": Operation("colour", lambda a, _: cv2.sumElems(a)),
    "to_hsv": Operation("colour", lambda a, _: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), 1),
    "to_lab": Operation("colour", lambda a, _: cv2.cvtColor(a, cv2.COLOR_BGR2Lab), 1),
    "transpose": Operation("colour", lambda a, _: cv2.transpose(a)),
    "warp_affine": Operation("colour", lambda a, _: cv2.warpAffine(a, TURN, (WIDTH, HEIGHT)), 1, 0.01),
}


def inputs(kind: str) -> list[Any]:
    """Smooth noise, and the same a little to one side."""
    noise = numpy.random.default_rng(1).integers(0, 256, (HEIGHT // 6, WIDTH // 6, 3), numpy.uint8)
    picture = cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    if kind != "colour":
        picture = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    if kind == "real":
        picture = picture.astype(numpy.float32) / 255
    return [picture, numpy.roll(picture, 2, axis=1)]


def check(operation: Operation) -> None:
    cv2.ocl.setUseOpenCL(False)
    arrays = inputs(operation.kind)
    expected = numpy.asarray(operation.apply(*arrays), float)
    cv2.ocl.setUseOpenCL(True)
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV did not take the device")
    found = operation.apply(*map(cv2.UMat, arrays))
    errors = abs(numpy.asarray(found.get() if isinstance(found, cv2.UMat) else found, float) - expected)
    outliers = 1 - numpy.mean(errors <= operation.tolerance)
    if outliers:
        print(f"{outliers:.2%} of the values are more than {operation.tolerance:g} from the CPU's")
    else:
        print(f"at most {errors.max():.2g} from the CPU's")
    sys.exit(int(outliers > operation.outliers))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check(OPERATIONS[sys.argv[1]])
    print(*OPERATIONS)
