"""What a compiler made of a kernel, and the committed baseline of that."""

import csv
from pathlib import Path
from typing import NamedTuple

BASELINE = Path(__file__).parent / "baseline"


class Counts(NamedTuple):
    """All are static: a loop counts once, and a path that never runs counts too."""

    instructions: int
    registers: int
    spills: int
    # Vector ALU and vector memory instructions, on AMD's GPUs only.
    vector: int
    # Whether the shader that the compiler was given has a loop.
    loops: int


def read_baseline(gpu: str) -> dict[str, Counts]:
    with (BASELINE / f"{gpu}.csv").open(newline="") as file:
        return {row["kernel"]: Counts(*(int(row[field]) for field in Counts._fields)) for row in csv.DictReader(file)}


def write_baseline(gpu: str, counts: dict[str, Counts]) -> None:
    with (BASELINE / f"{gpu}.csv").open("w", newline="") as file:
        rows = [(name, *each) for name, each in sorted(counts.items())]
        csv.writer(file, lineterminator="\n").writerows([("kernel", *Counts._fields), *rows])
