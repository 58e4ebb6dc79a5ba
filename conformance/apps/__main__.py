"""Runs applications and judges them. scripts/apps.sh installs them first, and gives the options."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from runner import driver, expectations
from runner.outcome import OUTCOMES, Outcome

from . import counts, darktable, dpctl, ffmpeg, gromacs, hashcat, john, opencv, python, science, suites
from .application import Application, Case, Failure, Report, Sandbox

APPLICATIONS: dict[str, Callable[[Path], Application]] = {
    "clblast": suites.clblast,
    "clpeak": suites.clpeak,
    "darktable": darktable.load,
    "dpctl": dpctl.load,
    "ffmpeg": ffmpeg.load,
    "gromacs": gromacs.load,
    "hashcat": hashcat.load,
    "john": john.load,
    "opencv": opencv.load,
    "openmm": science.openmm,
    "piglit": suites.piglit,
    "pyopencl": python.pyopencl,
    "sasmodels": science.sasmodels,
    "tinygrad": python.tinygrad,
    "xsuite": science.xsuite,
}
# The runner's label for PoCL's device.
POCL = "portable-computing-language"
EXPECTATIONS = Path(__file__).parent / "expectations.toml"


@dataclass(frozen=True)
class Run:
    """What all the applications of one run share."""

    device: str
    environment: Mapping[str, str]
    results: Path
    time_limit: float
    # Whether the driver leaves a file for each kernel, as Scoria and PoCL do.
    shows_kernels: bool
    # The counts of the cases that have a baseline, by APPLICATION:CASE.
    counted: dict[str, counts.Counts] = field(default_factory=dict)


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser("scripts/apps.sh", allow_abbrev=False, add_help=False)
    parser.add_argument("names", nargs="+", metavar="NAME[:PATTERN]")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--counts", action="store_true")
    parser.add_argument("--update-counts", action="store_true")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--driver", type=path, required=True)
    parser.add_argument("--results", type=path, required=True)
    parser.add_argument("--tools", type=path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--time-limit", type=float, default=3600)
    arguments = parser.parse_intermixed_args()
    arguments.counts |= arguments.update_counts
    if arguments.counts and os.environ.get("CONFORMANCE_PROFILE") != counts.PROFILE:
        parser.error(f"the baselines of counts are for --as {counts.PROFILE}")
    return arguments


def choose(arguments: argparse.Namespace) -> dict[str, Application]:
    """The applications that were named, each with only the cases that were."""
    patterns: dict[str, list[str]] = {}
    for name, _, pattern in (text.partition(":") for text in arguments.names):
        patterns.setdefault(name, []).append(pattern or "*")
    chosen = {}
    for name, wanted in patterns.items():
        application = APPLICATIONS[name](arguments.tools)
        cases = [case for case in application.cases if any(fnmatchcase(case.name, each) for each in wanted)]
        cases = [case for case in cases if case.quick or not arguments.quick]
        cases = [case for case in cases if case.is_counted or not arguments.counts]
        if not cases:
            raise SystemExit(f"{name} has no {'quick ' * arguments.quick}case named {' or '.join(wanted)}")
        chosen[name] = replace(application, cases=cases)
    return chosen


def run_case(application: Application, case: Case, sandbox: Sandbox, run: Run) -> Report:
    try:
        report = case.run(sandbox)
        if application.falls_back:
            sandbox.expect_no_refusal()
        has_passed = "pass" in (report.parts.values() if report.parts else [report.outcome])
        if has_passed and case.launches_kernels and run.shows_kernels and not sandbox.kernels():
            raise Failure("no kernel ran on the driver")
    except (Failure, OSError) as failure:
        return Report(str(failure), "fail")
    return report


def tally(outcomes: Mapping[str, Outcome]) -> str:
    counts = Counter(outcomes.values())
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])


def run_application(name: str, application: Application, run: Run) -> dict[str, Outcome]:
    """Prints a line for each case and one for all, and returns the outcome of each case or of each of its parts."""
    logs = run.results / run.device / name
    logs.mkdir(parents=True, exist_ok=True)
    outcomes: dict[str, Outcome] = {}
    kernels, seconds, cpu_seconds = 0, 0.0, 0.0
    with tempfile.TemporaryDirectory(prefix="scoria-home-") as home:
        # Without it OpenCV would keep its program binaries in /var/tmp, from one run to the next.
        Path(home, ".cache").mkdir()
        for case in application.cases:
            with tempfile.TemporaryDirectory(prefix="scoria-evidence-") as evidence:
                sandbox = Sandbox(
                    Path(home), Path(evidence), logs / f"{case.name}.log", run.environment, run.time_limit
                )
                sandbox.log.write_text("")
                report, count = run_case(application, case, sandbox, run), sandbox.kernels()
                if case.is_counted:
                    run.counted[f"{name}:{case.name}"] = counts.read(sandbox.counts)
            parts = {f"{case.name}.{part}": outcome for part, outcome in report.parts.items()}
            outcomes |= parts or {case.name: report.outcome}
            kernels, seconds, cpu_seconds = (
                kernels + count,
                seconds + sandbox.seconds,
                cpu_seconds + sandbox.cpu_seconds,
            )
            findings = "; ".join(filter(None, [tally(parts) or report.outcome, report.note]))
            print(f"  {name + ':' + case.name:<32} {count:4} kernels {sandbox.cpu_seconds:7.1f} CPU s  {findings}")
    print(
        f"{name} {application.version}: {tally(outcomes)}; {kernels} kernels, {seconds:.1f} s, {cpu_seconds:.1f} CPU s"
    )
    return outcomes


def read_outcomes(path: Path) -> dict[str, Outcome]:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def complaints(name: str, outcomes: Mapping[str, Outcome], run: Run) -> list[str]:
    """Each failure with no known cause, and each such skip of something that has passed on PoCL."""
    known = expectations.parse(EXPECTATIONS.read_text())
    # The conformance runner's table for piglit names tests without their application.
    known += [replace(each, tests=[f"piglit:{test}" for test in each.tests]) for each in expectations.load("piglit")]
    on_pocl = read_outcomes(run.results / POCL / f"{name}.json")
    return [
        f"{name}:{test}: {outcome}" + (f", and on PoCL: {on_pocl[test]}" if test in on_pocl else "")
        for test, outcome in outcomes.items()
        if outcome == "fail" or on_pocl.get(test) == "pass"
        if expectations.is_regression(expectations.expected(known, run.device, f"{name}:{test}"), outcome)
    ]


def main() -> int:
    arguments = parse_arguments()
    applications = choose(arguments)
    if arguments.list:
        print(*(f"{name}:{case.name}" for name, each in applications.items() for case in each.cases), sep="\n")
        return 0

    unexpected = []
    with tempfile.TemporaryDirectory(prefix="scoria-driver-") as scratch:
        target = driver.prepare(arguments.driver, Path(scratch))
        # Applications get the disk cache as they would for a user. Each starts with an empty one.
        environment = {key: value for key, value in target.environment.items() if key != "SCORIA_CACHE"}
        environment.pop("PYTHONPATH", None)
        shows_kernels = target.platform == "Scoria" or target.device == POCL
        run = Run(target.device, environment, arguments.results, arguments.time_limit, shows_kernels)
        print(f"On {run.device}, with logs in {os.path.relpath(run.results / run.device)}")
        for name, application in applications.items():
            outcomes = run_application(name, application, run)
            record = run.results / run.device / f"{name}.json"
            record.write_text(json.dumps(read_outcomes(record) | outcomes, indent=0))
            unexpected += complaints(name, outcomes, run)
    for case, counted in run.counted.items() if arguments.counts else []:
        print(f"{case}: {counts.describe(counted)}")
        if arguments.update_counts and counted and not unexpected:
            counts.update(case, counted)
        unexpected += counts.excesses(case, counted)
    if unexpected:
        print("\nUnexpected:", *unexpected, sep="\n  ")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main())
