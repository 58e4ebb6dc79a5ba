"""The table in docs/conformance.md. A run replaces the rows of the suites that it completed and keeps the rest."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parent.parent.parent / "docs/conformance.md"
START, END = "<!-- scoreboard -->\n", "<!-- end of scoreboard -->\n"
HEAD = "| Device | Suite | Mode | Pass | Fail | Skip |\n|---|---|---|--:|--:|--:|\n"


class Row(NamedTuple):
    device: str
    suite: str
    mode: str
    passed: int
    failed: int
    skipped: int


def updated(page: str, new: Iterable[Row]) -> str:
    before, rest = page.split(START)
    table, after = rest.split(END)
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
    old = [Row(device, suite, mode, int(p), int(f), int(s)) for device, suite, mode, p, f, s in cells if mode]
    rows = {(row.device, row.suite): row for row in [*old, *new]}

    lines: list[Iterable[object]] = []
    for device in sorted({device for device, _ in rows}, reverse=True):
        own = sorted((row for row in rows.values() if row.device == device), key=lambda row: row.suite.lower())
        khronos = [row for row in own if not row.suite.startswith("piglit")]
        lines += khronos
        if khronos:
            totals = [f"**{sum(column)}**" for column in zip(*(row[3:] for row in khronos), strict=True)]
            lines.append([device, "**Khronos total**", "", *totals])
        lines += [row for row in own if row not in khronos]
    return before + START + HEAD + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines) + END + after


def write(rows: Iterable[Row]) -> None:
    PAGE.write_text(updated(PAGE.read_text(), rows))
