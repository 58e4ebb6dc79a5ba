"""The table in docs/conformance.md: a row for each suite and a column for each device, all from one build."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parent.parent.parent / "docs/conformance.md"
SECTION = re.compile(r"<!-- scoreboard of build (\w+) -->\n(.*)<!-- end of scoreboard -->\n", re.DOTALL)


class Tally(NamedTuple):
    passed: int
    failed: int
    skipped: int

    def __str__(self) -> str:
        return " / ".join(map(str, self))


class Entry(NamedTuple):
    device: str
    suite: str
    mode: str
    tally: Tally


@dataclass
class Scoreboard:
    build: str
    modes: dict[str, str] = field(default_factory=dict)
    tallies: dict[str, dict[str, Tally]] = field(default_factory=dict)
    """By device, and then by suite."""

    @classmethod
    def parse(cls, page: str) -> "Scoreboard":
        section = SECTION.search(page)
        if not section:
            raise ValueError("the page has no scoreboard")
        board = cls(section[1])
        head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in section[2].splitlines())
        for suite, mode, *cells in rows:
            for device, cell in zip(head[2:], cells, strict=True):
                if mode and cell:
                    board.add(Entry(device, suite, mode, Tally(*map(int, cell.split("/")))))
        return board

    def add(self, entry: Entry) -> None:
        self.modes[entry.suite] = entry.mode
        self.tallies.setdefault(entry.device, {})[entry.suite] = entry.tally

    def __str__(self) -> str:
        columns = dict(sorted(self.tallies.items()))
        suites = sorted(self.modes, key=str.lower)
        khronos = [suite for suite in suites if not suite.startswith("piglit")]

        def row(suite: str) -> list[object]:
            return [suite, self.modes[suite], *(column.get(suite, "") for column in columns.values())]

        def total(column: dict[str, Tally]) -> str:
            own = [column[suite] for suite in khronos if suite in column]
            return f"**{Tally(*map(sum, zip(*own, strict=True)))}**" if own else ""

        rows: list[Iterable[object]] = [["Suite", "Mode", *columns], ["---", "---", *("--:" for _ in columns)]]
        rows += [*map(row, khronos), ["**Khronos total**", "", *map(total, columns.values())]]
        rows += [row(suite) for suite in suites if suite not in khronos]
        table = "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in rows)
        return f"<!-- scoreboard of build {self.build} -->\n{table}<!-- end of scoreboard -->\n"


def write(build: str, entries: Iterable[Entry], afresh: bool, path: Path = PAGE) -> bool:
    """Adds the entries, unless the page's are from another build and it may not start `afresh`."""
    page = path.read_text()
    board = Scoreboard(build) if afresh else Scoreboard.parse(page)
    if board.build != build:
        return False
    for entry in entries:
        board.add(entry)
    path.write_text(SECTION.sub(lambda _: str(board), page))
    return True
