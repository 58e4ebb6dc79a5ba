"""The applications that are themselves tests or benchmarks in C and C++: CLBlast, clpeak and piglit."""

import math
import os
import re
import shutil
from functools import partial
from pathlib import Path

from runner import outcome, suites
from runner.outcome import Outcome

from .application import Application, Case, Failure, Report, Sandbox, ask


def clblast_routine(program: Path, sandbox: Sandbox) -> Report:
    """Each precision is a part. The program compares it with the CPU's BLAS."""
    output = re.sub(r"\x1b\[[\d;]*m", "", sandbox.run(program, check=False))
    parts: dict[str, Outcome] = {}
    total = 0
    for section in output.split("Starting tests for the '")[1:]:
        counts = {word: int(count) for count, word in re.findall(r"(\d+) test\(s\) (\w+)", section)}
        # CLBlast counts a kernel that does not compile, which it marks with a backslash, among its skips.
        is_broken = re.search(r"^ +[:.X/o-]*\\[:.X/o\\-]*$", section, re.M)
        is_unfinished = not counts and "All tests skipped" not in section
        failed = counts.get("failed") or is_broken or is_unfinished
        # GEMM's program tests each precision once for each of its two kernels.
        name = section.partition("'")[0]
        parts[f"{name}.{len(parts)}" if name in parts else name] = (
            "fail" if failed else "pass" if counts.get("passed") else "skip"
        )
        total += counts.get("passed", 0)
    if not parts or (sandbox.status != 0 and "fail" not in parts.values()):
        raise Failure(f"exit status {sandbox.status}")
    return Report(f"{total} checks passed", parts=parts)


def clblast(_tools: Path) -> Application:
    programs = sorted(Path(shutil.which("clblast_test_xaxpy") or "").parent.glob("clblast_test_x*"))
    routines = {program.name.removeprefix("clblast_test_x"): program for program in programs}
    cases = [
        Case(name, partial(clblast_routine, path), quick=name == "dot", is_counted=name == "dot")
        for name, path in routines.items()
    ]
    return Application(ask(r"^([\d.]+)", "dpkg-query", "--showformat=${Version}", "--show", "clblast-tests"), cases)


def is_measured(label: str, figure: float) -> bool:
    """A map or unmap that copies nothing may take under a microsecond, which clpeak shows as an infinite rate."""
    return 0 < figure < math.inf or (figure == math.inf and label.startswith(("enqueueMap", "enqueueUnmap")))


def clpeak_test(name: str, sandbox: Sandbox) -> Report:
    """clpeak checks no result, and prints an error where a figure should be."""
    # It sizes its work by the compute units, and lavapipe as a GPU claims that GPU's.
    cores = {"SCORIA_REPORT": f"compute-units={os.cpu_count()}"} if "CONFORMANCE_PROFILE" in sandbox.environment else {}
    printed = sandbox.run("clpeak", f"--{name}", check=True, timed=True, **cores)
    figures = re.findall(r"^ +(\S.*?) *: (\S+)(?: us)?$", printed.partition("MHz")[2], re.M)
    output = sandbox.log.read_text(errors="replace")
    if "Tests skipped" in output or not figures or not all(is_measured(label, float(rate)) for label, rate in figures):
        raise Failure("a figure is missing")
    return Report(f"{len(figures)} figures")


def clpeak(_tools: Path) -> Application:
    names = ["kernel-latency", "global-bandwidth", "compute-sp", "compute-dp", "compute-integer", "compute-intfast"]
    cases = [Case(name, partial(clpeak_test, name), quick=name == "kernel-latency") for name in names]
    cases.append(Case("transfer-bandwidth", partial(clpeak_test, "transfer-bandwidth"), launches_kernels=False))
    return Application(ask(r"(\d[\d.]*)", "clpeak", "--version"), cases, falls_back=True)


def piglit_test(test: suites.Test, sandbox: Sandbox) -> Report:
    variables = [f"{name}={value}" for name, value in test.search_path(sandbox.environment).items()]
    output = sandbox.run("env", f"--chdir={test.directory}", *variables, *test.command, check=False)
    return Report(outcome=outcome.piglit(sandbox.status, output))


def piglit(tools: Path) -> Application:
    tests = [test for suite in suites.load().values() for test in suites.piglit_tests(suite, tools / "piglit")]
    # A piglit test has no other way to pass than through the driver, and many only build a program or make calls.
    cases = [
        Case(test.name, partial(piglit_test, test), quick=".execute.image-" in test.name, launches_kernels=False)
        for test in tests
    ]
    return Application(ask(r"git(\d+)", "apt-cache", "show", "piglit"), cases)
