"""OpenCV's transparent API. Each operation has a process of its own, so that each must show a kernel of its own."""

import subprocess
from functools import partial
from pathlib import Path

from .application import Application, Case, Report, Sandbox
from .python import interpreter, version

SCRIPT = Path(__file__).parent / "opencv_operations.py"
QUICK = ("gaussian_blur", "resize_linear", "equalize_hist")


def run(python: Path, name: str, sandbox: Sandbox) -> Report:
    # The first device of any kind. By default OpenCV takes only a GPU.
    output = sandbox.run(python, "-I", SCRIPT, name, OPENCV_OPENCL_DEVICE=":GPU|CPU:0")
    return Report(output.strip().rpartition("\n")[2])


def load(tools: Path) -> Application:
    python = interpreter(tools)
    names = subprocess.run([python, "-I", SCRIPT], stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    cases = [Case(name, partial(run, python, name), quick=name in QUICK, is_counted=name in QUICK) for name in names]
    return Application(version(tools, "opencv-python-headless"), cases, falls_back=True)
