"""What an application must say about itself, and the sandbox that its cases run in."""

import contextlib
import os
import re
import resource
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.outcome import Outcome

# What SCORIA_LOG=error prints when a kernel could not be built or run.
REFUSAL = re.compile(
    r"^scoria: (cl(Build|Compile|Link)Program|clSetKernelArg|clEnqueueNDRangeKernel|a command)\b.*", re.M
)

# How the names of the dumps of Scoria's own kernels start.
OWN_KERNELS = ("probe-", "transfer-")


class Failure(Exception):
    """A case went wrong, for the reason given."""


@dataclass
class Sandbox:
    """Where one case runs. The cases of an application share a home directory, which starts empty."""

    home: Path
    evidence: Path
    log: Path
    environment: Mapping[str, str]
    time_limit: float
    seconds: float = 0
    cpu_seconds: float = 0
    # What each command can read.
    input: bytes = b""
    # Of the last command.
    status: int = 0

    @property
    def counts(self) -> Path:
        """Where the test layer, if it is there, writes what each process asked of Vulkan."""
        return self.evidence / "counts.jsonl"

    def run(self, *command: str | Path, check: bool = True, timed: bool = True, **variables: str) -> str:
        """Returns all that the command prints. One that only makes input or a reference is not `timed`."""
        environment = {
            **self.environment,
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "SCORIA_LOG": "error",
            "SCORIA_DUMP": str(self.evidence),
            "POCL_CACHE_DIR": str(self.evidence),
            **({"CONFORMANCE_COUNTS": str(self.counts)} if timed else {}),
            **variables,
        }
        started, cpu_before = time.monotonic(), children_cpu_seconds()
        with self.log.open("a+", errors="replace") as log:
            print("$", *(f"{name}={value}" for name, value in variables.items()), file=log, end=" ")
            print(shlex.join(map(str, command)), file=log, flush=True)
            start = log.tell()
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=environment,
                process_group=0,
            ) as process:
                try:
                    process.communicate(self.input, self.time_limit)
                    self.status = process.returncode
                except subprocess.TimeoutExpired:
                    raise Failure(f"stopped after {self.time_limit:g} s") from None
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            log.seek(start)
            output = log.read()
        if timed:
            self.seconds += time.monotonic() - started
            self.cpu_seconds += children_cpu_seconds() - cpu_before
        if check and self.status != 0:
            last_line = output.strip().rpartition("\n")[2]
            raise Failure(f"exit status {self.status}: {last_line}")
        return output

    def kernels(self) -> int:
        """How many kernels the driver made ready to launch: Scoria dumps each, and PoCL caches each."""
        files = self.evidence.rglob("*")
        return sum(path.suffix in (".spv", ".so") and not path.stem.startswith(OWN_KERNELS) for path in files)

    def expect_no_refusal(self) -> None:
        if refusal := REFUSAL.search(self.log.read_text(errors="replace")):
            raise Failure(refusal[0])


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Report:
    """What a case found. One that is a whole suite gives the outcome of each of its `parts`."""

    note: str = ""
    outcome: Outcome = "pass"
    parts: Mapping[str, Outcome] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[[Sandbox], Report]
    quick: bool = False
    launches_kernels: bool = True
    # Whether its calls of Vulkan have a baseline.
    is_counted: bool = False


@dataclass(frozen=True)
class Application:
    version: str
    cases: Sequence[Case]
    # Whether it hides a kernel that fails, or does that work on the CPU. Then no build or launch may be refused.
    falls_back: bool = False


def ask(pattern: str, *command: str | Path) -> str:
    """The first group of `pattern` in what a command prints."""
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60).stdout
    found = re.search(pattern, output)
    return found[1] if found else "unknown"
