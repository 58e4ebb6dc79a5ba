"""Runs tests and keeps their results in a directory that several runs may share, even at once.

The directory holds DEVICE/SUITE/TEST.json and TEST.log, and the names of the suite's tests in DEVICE/SUITE/tests.txt.
"""

import fcntl
import json
import os
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from . import outcome
from .driver import Driver
from .outcome import Outcome
from .suites import Suite, Test


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    seconds: float
    build: str
    arguments: list[str]
    note: str


class Store:
    """The results of one suite on one device."""

    def __init__(self, root: Path, device: str, suite: Suite) -> None:
        self.directory = root / device / suite.name
        self.device = device
        self.suite = suite

    def set_names(self, names: list[str]) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        write_whole(self.directory / "tests.txt", "\n".join(names))

    def names(self) -> list[str]:
        path = self.directory / "tests.txt"
        return path.read_text().split() if path.exists() else []

    def log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def get(self, name: str) -> Result | None:
        """A test's result, if it has one in the suite's present mode."""
        path = self.directory / f"{name}.json"
        result = Result(**json.loads(path.read_text())) if path.exists() else None
        return result if result and result.arguments == self.suite.arguments else None

    def run(self, test: Test, driver: Driver, time_limit: float) -> Result:
        with self.log(test.name).open("a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            log.truncate(0)
            report = self.directory / f"{test.name}.report"
            environment = {**test.suite.environment, **driver.environment}
            environment["CL_CONFORMANCE_RESULTS_FILENAME"] = str(report)
            start = time.monotonic()
            status = execute(test, environment, log, time_limit)
            seconds = round(time.monotonic() - start, 2)

            text = self.log(test.name).read_text(errors="replace")
            reported = report.read_text() if report.exists() else ""
            report.unlink(missing_ok=True)
            if status is None:
                result = Result("fail", seconds, driver.build, test.suite.arguments, "out of time")
            else:
                found = outcome.piglit(status, text) if test.suite.piglit else outcome.khronos(status, text, reported)
                result = Result(found, seconds, driver.build, test.suite.arguments, f"signal {-status}" * (status < 0))
            write_whole(self.directory / f"{test.name}.json", json.dumps(asdict(result)))
            return result


def execute(test: Test, environment: dict[str, str], log: IO[str], time_limit: float) -> int | None:
    """The test's exit status, or None if it ran out of time."""
    try:
        return subprocess.run(
            test.command,
            cwd=test.directory,
            env=environment | test.search_path(environment),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=time_limit,
        ).returncode
    except subprocess.TimeoutExpired:
        return None


def write_whole(path: Path, text: str) -> None:
    """No reader ever sees a part of the file."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text)
    draft.replace(path)
