"""John the Ripper's OpenCL formats, each by its self-test. Only its jumbo edition has them."""

import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

from .application import Application, Case, Failure, Report, Sandbox, ask


def self_test(john: Path, name: str, sandbox: Sandbox) -> Report:
    # With the sizes given it does not time each of hundreds.
    output = sandbox.run(john, "--test=0", f"--format={name}", LWS="32", GWS="64")
    if not re.search(r"\bPASS\b", output) or "FAILED" in output:
        raise Failure("its self-test failed")
    return Report()


def load(_tools: Path) -> Application:
    # It finds its kernels by the path that it is run by.
    john = Path(shutil.which("john") or "john").resolve()
    listed = subprocess.run([john, "--list=formats", "--format=opencl"], capture_output=True, text=True).stdout
    names = re.findall(r"[\w.-]+-opencl", listed)
    if not names:
        raise SystemExit("The john on PATH has no OpenCL formats. Its jumbo edition has them.")
    cases = [Case(name.removesuffix("-opencl").lower(), partial(self_test, john, name)) for name in names]
    return Application(ask(r"Version: (\S+)", john, "--list=build-info"), cases)
