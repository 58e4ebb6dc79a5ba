"""Scientific programs in Python: OpenMM, sasmodels and Xsuite."""

import json
import math
import re
import subprocess
from functools import partial
from pathlib import Path

from .application import Application, Case, Failure, Report, Sandbox
from .python import interpreter, version

MOLECULES = Path(__file__).parent.parent / "bench/src/molecules.py"
RING = Path(__file__).parent / "xsuite_ring.py"
LIST_MODELS = "from sasmodels.core import list_models; print(*list_models('opencl'))"


def step_water(python: Path, sandbox: Sandbox) -> Report:
    """The script takes ten steps for each line that it reads, and fails unless the energy is the reference's."""
    # On NVIDIA's name it counts on 32 lanes in step, and lavapipe has 8 beneath that profile.
    is_disguised = "nvidia" in sandbox.environment.get("CONFORMANCE_PROFILE", "")
    vendor = "mesa" if is_disguised else sandbox.environment.get("SCORIA_VENDOR", "")
    sandbox.input = b"\n\n"
    sandbox.run(python, "-I", MOLECULES, "openmm-next", SCORIA_VENDOR=vendor)
    return Report("the energy is right after 20 steps")


def openmm(tools: Path) -> Application:
    case = Case("water", partial(step_water, interpreter(tools)), is_counted=True)
    return Application(version(tools, "openmm"), [case], falls_back=True)


def check_model(python: Path, model: str, sandbox: Sandbox) -> Report:
    output = sandbox.run(python, "-I", "-m", "sasmodels.model_test", "--engine=opencl", model, SAS_OPENCL="0:0")
    if not re.search(r"^Ran [1-9].*\n\nOK$", output, re.M):
        raise Failure("its test did not pass")
    return Report()


def sasmodels(tools: Path) -> Application:
    python = interpreter(tools, "physics")
    models = subprocess.run([python, "-I", "-c", LIST_MODELS], stdout=subprocess.PIPE, text=True, check=True).stdout
    cases = [Case(model, partial(check_model, python, model)) for model in models.split()]
    return Application(version(tools, "sasmodels", "physics"), cases, falls_back=True)


def track(python: Path, sandbox: Sandbox) -> Report:
    def result(context: str) -> tuple[float, list[float]]:
        output = sandbox.run(python, "-I", RING, context, timed=context == "opencl", PYOPENCL_CTX="0")
        printed = json.loads(output[output.rindex('{"seconds"') :].partition("\n")[0])
        return printed["seconds"], printed["ends"]

    seconds, found = result("opencl")
    _, expected = result("cpu")
    if not all(math.isclose(*pair, rel_tol=1e-8, abs_tol=1e-11) for pair in zip(found, expected, strict=True)):
        raise Failure("the particles do not end where they do on the CPU")
    return Report(f"first result after {seconds:.1f} s")


def xsuite(tools: Path) -> Application:
    case = Case("ring", partial(track, interpreter(tools, "physics")))
    return Application(version(tools, "xsuite", "physics"), [case])
