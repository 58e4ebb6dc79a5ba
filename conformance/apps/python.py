"""pyopencl and tinygrad, by the tests in their own source distributions."""

import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from runner.outcome import Outcome

from .application import Application, Case, Failure, Report, Sandbox, ask


def interpreter(tools: Path, environment: str = "applications") -> Path:
    return tools / environment / "bin/python"


def version(tools: Path, package: str, environment: str = "applications") -> str:
    script = f"import importlib.metadata as m; print(m.version('{package}'))"
    return ask(r"(\S+)", interpreter(tools, environment), "-c", script)


def pytest(tools: Path, tests: list[str | Path], variables: dict[str, str], sandbox: Sandbox) -> Report:
    results = sandbox.evidence / "results.xml"
    options = ["-v", "--tb=short", "-p", "no:cacheprovider", "-c", "/dev/null", f"--junit-xml={results}"]
    sandbox.run(interpreter(tools), "-m", "pytest", *options, *tests, check=False, timed=True, **variables)
    if sandbox.status not in (0, 1):
        raise Failure(f"pytest ended with status {sandbox.status}")
    parts = {}
    seen: Counter[str] = Counter()
    for test in ElementTree.parse(results).iter("testcase"):
        # Parameters name the device, so a number stands for them.
        name, bracket, _ = test.attrib["name"].removeprefix("test_").partition("[")
        seen[name] += 1
        parts[f"{name}.{seen[name]}" if bracket else name] = outcome(test)
    return Report(parts=parts)


def outcome(test: ElementTree.Element) -> Outcome:
    tags = {child.tag for child in test}
    return "fail" if tags & {"failure", "error"} else "skip" if "skipped" in tags else "pass"


def pyopencl(tools: Path) -> Application:
    files = {path.stem.removeprefix("test_"): path for path in sorted(tools.glob("pyopencl-tests/test_*.py"))}
    # numpy is the tests' reference, and its functions for AVX-512 are less accurate than those for other CPUs.
    variables = {"PYOPENCL_CTX": "0", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    cases = [
        Case(
            name,
            partial(pytest, tools, [path], variables),
            quick=name in ("arrays_in_structs", "wrapper"),
            launches_kernels=name != "enqueue_copy",
        )
        for name, path in files.items()
    ]
    return Application(version(tools, "pyopencl"), cases)


def tinygrad(tools: Path) -> Application:
    # Two tests use tinygrad's own CPU device, which needs a clang.
    clangs = ["clang", *(f"clang-{number}" for number in range(15, 41))]
    variables = {"DEV": "CL", "CC": next(filter(shutil.which, clangs), "clang")}

    def case(name: str, tests: str) -> Case:
        run = partial(pytest, tools, [tools / "tinygrad-tests/test_tiny.py", "-k", tests], variables)
        return Case(name, run, is_counted=name == "tiny")

    # A beam search builds and times hundreds of forms of one kernel.
    return Application(version(tools, "tinygrad"), [case("tiny", "not beam"), case("beam", "beam")])
