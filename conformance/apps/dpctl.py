"""dpctl, whose tensor library is some 16,000 SYCL kernels: its results, and how many of its modules translate."""

import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .application import Application, Case, Failure, Report, Sandbox, ask

SCRIPT = Path(__file__).parent / "dpctl_operations.py"
MEMORIES = ("device", "shared", "host")
LEAST_TRANSLATED = 0.995


def libraries(venv: Path, sandbox: Sandbox) -> str:
    """Intel's wheels put the SYCL runtime where no loader looks."""
    return ":".join(filter(None, [sandbox.environment.get("LD_LIBRARY_PATH"), str(venv / "lib")]))


def operations(venv: Path, family: str, memory: str, sandbox: Sandbox) -> Report:
    variables = {"LD_LIBRARY_PATH": libraries(venv, sandbox), "ONEAPI_DEVICE_SELECTOR": "opencl:*"}
    if family == "radix_sorts":
        # dpctl computes a group size of zero unless sub-groups have 16 lanes or more. This gives lavapipe's 16.
        variables["LP_NATIVE_VECTOR_WIDTH"] = "512"
        # At that width lavapipe can abort on the probe, which sorting integers does not need.
        variables["SCORIA_ASSUME"] = "none"
    output = sandbox.run(venv / "bin/python", "-I", SCRIPT, family, memory, check=True, timed=True, **variables)
    return Report(output.strip().rpartition("\n")[2])


def translate(command: Path, sandbox: Sandbox, module: Path) -> str:
    """Why some kernel of a module does not become valid Vulkan, or nothing."""
    shader = module.with_suffix(".vulkan")
    run = partial(subprocess.run, capture_output=True, text=True, env=sandbox.environment, timeout=sandbox.time_limit)
    first = run([command, "translate", module, "--output", shader])
    several = re.search(r"must name one of: (.*)", first.stderr)
    for name in several[1].split(", ") if several else [None]:
        translated = run([command, "translate", module, "--output", shader, "--kernel", name]) if name else first
        checked = translated if translated.returncode else run(["spirv-val", "--target-env", "vulkan1.1spv1.4", shader])
        if checked.returncode:
            return re.sub(r"`.*?`|\d+", "_", checked.stderr.strip().partition("\n")[0])
    return ""


def modules(venv: Path, sandbox: Sandbox) -> Report:
    variables = {"LD_LIBRARY_PATH": libraries(venv, sandbox), "SYCL_DUMP_IMAGES": "1"}
    sandbox.run(venv / "bin/python", "-I", "-c", "import dpctl.tensor", check=True, timed=False, **variables)
    found = sorted(sandbox.home.glob("sycl_*.spv"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        causes = Counter(pool.map(partial(translate, venv.parents[1] / "release/scoria", sandbox), found))
    note = "; ".join([f"{causes['']} of {len(found)} translate", *(f"{n}: {it}" for it, n in causes.items() if it)])
    if not found or causes[""] < LEAST_TRANSLATED * len(found):
        raise Failure(note)
    return Report(note)


def load(tools: Path) -> Application:
    venv = tools / "dpctl"
    families = ask(r"(.*)", venv / "bin/python", "-I", SCRIPT).split()
    # It has no way round the driver, so none need show its kernels.
    cases = [
        Case(f"{family}.{memory}", partial(operations, venv, family, memory), launches_kernels=False)
        for memory in MEMORIES
        for family in families
    ]
    cases.append(Case("modules", partial(modules, venv), launches_kernels=False))
    version = ask(r"(\S+)", venv / "bin/python", "-c", "import importlib.metadata as m; print(m.version('dpctl'))")
    return Application(version, cases)
