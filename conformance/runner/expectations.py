"""The failures and skips that are known, each with its reason. Every other test must pass."""

import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from .outcome import Outcome

DIRECTORY = Path(__file__).parent.parent / "expectations"


@dataclass(frozen=True)
class Expectation:
    outcome: Outcome
    reason: str
    tests: list[str]
    devices: list[str] = field(default_factory=lambda: ["*"])
    except_devices: list[str] = field(default_factory=list)

    def covers(self, device: str, test: str) -> bool:
        """What holds for a device also holds while it acts as a GPU."""
        labels = (device, device.partition("-as-")[0])
        is_on_device = any(fnmatchcase(label, pattern) for label in labels for pattern in self.devices)
        is_excepted = any(fnmatchcase(device, pattern) for pattern in self.except_devices)
        return is_on_device and not is_excepted and any(fnmatchcase(test, pattern) for pattern in self.tests)


def parse(text: str) -> list[Expectation]:
    tables = tomllib.loads(text)
    outcomes: tuple[Outcome, ...] = ("fail", "skip")
    expectations = [Expectation(outcome, **entry) for outcome in outcomes for entry in tables.pop(outcome, [])]
    if tables or not all(expectation.reason for expectation in expectations):
        raise ValueError("expectations are [[fail]] and [[skip]] tables, each with a reason")
    return expectations


def load(suite: str) -> list[Expectation]:
    path = DIRECTORY / f"{suite}.toml"
    return parse(path.read_text()) if path.exists() else []


def expected(expectations: list[Expectation], device: str, test: str) -> Outcome:
    return next((entry.outcome for entry in expectations if entry.covers(device, test)), "pass")


def is_regression(expected: Outcome, outcome: Outcome) -> bool:
    """A skip needs a reason of its own, even where a failure was expected."""
    return outcome not in ("pass", expected)
