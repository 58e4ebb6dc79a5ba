"""What applications ask of Vulkan under the test layer's `nvidia` profile, against stored baselines."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

PROFILE = "nvidia"
BASELINES = Path(__file__).parent / "counts.json"
# A count may reach its baseline times the first number, plus the second. Whether a command finds the device idle, a
# wait ends before it blocks, or a launch is cut into slices depends on the machine's load, so all have room.
ALLOWANCES = {
    "allocations": (1.5, 16),
    "copy_regions": (2, 32),
    "blocking_waits": (3, 100),
    "submissions": (3, 100),
    "timestamps": (3, 200),
}

Counts = Mapping[str, int]


def read(file: Path) -> Counts:
    """The sums over the processes that have written a line."""
    totals: Counter[str] = Counter()
    for line in file.read_text().splitlines() if file.exists() else []:
        totals.update(json.loads(line))
    return dict(sorted(totals.items()))


def describe(counts: Counts) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def baselines() -> dict[str, Counts]:
    return dict(json.loads(BASELINES.read_text()))


def excesses(case: str, counts: Counts) -> list[str]:
    """A complaint for each count that is past its bound."""
    baseline = baselines().get(case)
    if not baseline or not counts:
        return [f"{case}: {'no counts were written' if baseline else 'it has no baseline; see --update-counts'}"]
    return [
        f"{case}: {counts[name]} {name}, where the baseline is {baseline[name]}"
        for name, (factor, extra) in ALLOWANCES.items()
        if counts[name] > baseline[name] * factor + extra
    ]


def update(case: str, counts: Counts) -> None:
    updated = baselines() | {case: {name: counts[name] for name in sorted(ALLOWANCES)}}
    rows = (f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in sorted(updated.items()))
    BASELINES.write_text("{\n" + ",\n".join(rows) + "\n}\n")
