"""The table of suites, and the command for each of their tests."""

import re
import subprocess
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

TABLE = Path(__file__).parent.parent / "suites.toml"


@dataclass(frozen=True)
class Suite:
    """One entry of suites.toml, which describes the fields."""

    name: str
    program: str = ""
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    mode: str = "full"
    tests: list[str] = field(default_factory=list)
    piglit: list[str] = field(default_factory=list)
    time_limit: float = 600

    def executable(self, cts: Path) -> Path:
        return cts / "test_conformance" / (self.program or f"{self.name}/test_{self.name}")


@dataclass(frozen=True)
class Test:
    suite: Suite
    name: str
    command: list[str]
    directory: Path

    def search_path(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What `environment` needs for the program to load. Piglit looks for its libraries where it is installed."""
        if not self.suite.piglit:
            return {}
        libraries = [str(self.directory / "lib"), *filter(None, [environment.get("LD_LIBRARY_PATH")])]
        return {"LD_LIBRARY_PATH": ":".join(libraries)}


def load() -> dict[str, Suite]:
    return {name: Suite(name, **fields) for name, fields in tomllib.loads(TABLE.read_text()).items()}


def expand(pattern: str) -> list[str]:
    """Expands each {a,b}, as a shell does."""
    group = re.search(r"\{([^{}]*)\}", pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return list(dict.fromkeys(name for choice in group[1].split(",") for name in expand(before + choice + after)))


def khronos_tests(suite: Suite, cts: Path, environment: Mapping[str, str]) -> list[Test]:
    program = suite.executable(cts)
    names = [name for pattern in suite.tests for name in expand(pattern)]
    if not names:
        listing = subprocess.run([program, "--list"], capture_output=True, text=True, env=environment, timeout=60)
        names = re.findall(r"^\t(\S+)$", listing.stdout, re.MULTILINE)

    def command(name: str) -> list[str]:
        return [str(program), name, *(argument.replace("{test}", name) for argument in suite.arguments)]

    return [Test(suite, name, command(name), program.parent) for name in names]


def piglit_tests(suite: Suite, piglit: Path) -> list[Test]:
    tests = []
    for path in sorted(
        path for patterns in suite.piglit for pattern in expand(patterns) for path in piglit.glob(pattern)
    ):
        if path.parent == piglit / "bin":
            name, command = path.name.removeprefix("cl-"), [str(path)]
        else:
            parts = path.relative_to(piglit).with_suffix("").parts[2:]
            name, command = ".".join(parts), [str(piglit / "bin/cl-program-tester"), str(path)]
        tests.append(Test(suite, name, command, piglit))
    return tests
