"""Decides from a finished process whether its test passed, failed or skipped."""

import json
import re
from typing import Literal

Outcome = Literal["pass", "fail", "skip"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "fail", "skip")

EXCUSE = re.compile(r"skipp|not support|unsupported|not run|not available", re.IGNORECASE)
# A test that says more than this did some work besides leaving a part out.
MAX_LINES_OF_A_SKIP = 3


def khronos(status: int, log: str, report: str) -> Outcome:
    """`report` is the JSON that the suite's harness writes, or empty if it wrote none."""
    if status != 0:
        return "fail"
    try:
        results = set(json.loads(report)["results"].values())
    except ValueError:
        return "fail"
    if not results or "fail" in results:
        return "fail"
    return "skip" if results == {"skip"} or passed_without_running(log) else "pass"


def passed_without_running(log: str) -> bool:
    """Many tests return success as soon as they find a feature missing."""
    body = re.search(r"^(\S+)\.\.\.$(.*?)\1 passed$", log, re.MULTILINE | re.DOTALL)
    # The consistency tests check that what is missing is refused, and say so.
    if not body or body[1].startswith("consistency_"):
        return False
    lines = [line for line in body[2].splitlines() if line.strip()]
    excuses = [bool(EXCUSE.search(line)) for line in lines]
    return bool(lines) and excuses[-1] and (len(lines) <= MAX_LINES_OF_A_SKIP or all(excuses))


def piglit(status: int, log: str) -> Outcome:
    results = re.findall(r'^PIGLIT: \{"result": "(\w+)"', log, re.MULTILINE)
    if status != 0 or not results:
        return "fail"
    return "pass" if results[-1] == "pass" else "skip" if results[-1] == "skip" else "fail"
