"""Compiles the corpus and reports. scripts/gpus.sh gathers it first, and gives the options."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from . import corpus, rocm
from .corpus import Kernel
from .counts import Counts, read_baseline, write_baseline
from .mesa import GPUS, Mesa

# The kernels that share a process.
BATCH = 20
MOST_NAMED = 5
# The groups that come from no application.
OWN = ("benchmarks", "random")

Compiler = Callable[[Sequence[Kernel]], dict[str, Counts | str]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/gpus.sh", allow_abbrev=False, add_help=False)
    parser.add_argument("groups", nargs="+")
    parser.add_argument("--gpu", action="append", choices=GPUS)
    parser.add_argument("--update", action="store_true")
    parser.add_argument("--kernels", action="store_true")
    for name in ("--corpus", "--tools", "--scoria"):
        parser.add_argument(name, type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def run(compiler: Compiler, batches: list[list[Kernel]]) -> dict[str, Counts | str]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {name: result for results in pool.map(compiler, batches) for name, result in results.items()}


def print_totals(title: str, counts: dict[str, Counts], failures: int) -> None:
    instructions = sum(each.instructions for each in counts.values())
    registers = sum(each.registers for each in counts.values()) / max(len(counts), 1)
    spilling = sum(each.spills > 0 for each in counts.values())
    print(f"{title}: {len(counts)} kernels compiled, {failures} failed")
    print(f"  {instructions} instructions, {registers:.1f} registers on average, {spilling} kernels spill")


def compare(counts: dict[str, Counts], baseline: dict[str, Counts]) -> int:
    """Prints what has changed, and returns the number of kernels that spill more."""
    common = [name for name in counts if name in baseline]
    print(f"  Against the baseline, which has {len(common)} of them:")
    hurt: list[str] = []
    for index, field in enumerate(Counts._fields[:3]):
        change = {name: (counts[name][index] + 1) / (baseline[name][index] + 1) for name in common}
        hurt = sorted((name for name in common if change[name] > 1), key=lambda name: -change[name])
        before, after = (sum(each[name][index] for name in common) for each in (baseline, counts))
        helped = sum(ratio < 1 for ratio in change.values())
        print(f"    {field}: {before} to {after}; {helped} helped, {len(hurt)} hurt")
        for name in hurt[:MOST_NAMED]:
            print(f"      {name}: {baseline[name][index]} to {counts[name][index]}")
    return len(hurt)


def compare_with_rocm(ours: dict[str, Counts], theirs: dict[str, Counts], each: bool) -> None:
    def summarise(title: str, names: Iterable[str]) -> None:
        if part := [ratios[name] for name in names]:
            print(f"  {title}: {geometric_mean(part):.2f} over {len(part)} kernels, at worst {max(part):.2f}")

    print("Vector instructions on Navi 21, Scoria's over ROCm's:")
    common = sorted(name for name in ours if name in theirs and ours[name].vector and theirs[name].vector)
    ratios = {name: ours[name].vector / theirs[name].vector for name in common}
    # Only these compare like with like, since compilers unroll differently.
    loop_free = {name for name in common if not ours[name].loops and not theirs[name].loops}
    for group, members in groupby(common, group_of):
        names = list(members)
        summarise(group, names)
        for name in names if each else ():
            kind = "" if name in loop_free else ", with loops"
            print(f"    {name}: {ours[name].vector} / {theirs[name].vector} = {ratios[name]:.2f}{kind}")
    of_applications = [name for name in common if group_of(name) not in OWN]
    summarise("applications, without loops", (name for name in of_applications if name in loop_free))


def group_of(name: str) -> str:
    return name.partition("/")[0]


def main() -> int:
    arguments = parse_arguments()
    kernels = corpus.load(arguments.corpus, arguments.groups)
    if not kernels:
        raise SystemExit("No kernel was captured.")
    mesa = Mesa(arguments.tools / "mesa-gpus", arguments.scoria)
    batches = [kernels[first : first + BATCH] for first in range(0, len(kernels), BATCH)]
    regressions = 0
    for name in arguments.gpu or GPUS:
        results = run(partial(mesa.compile, GPUS[name]), batches)
        counts = {kernel: result for kernel, result in results.items() if isinstance(result, Counts)}
        failures = [f"  FAILED {kernel}: {result}" for kernel, result in results.items() if kernel not in counts]
        print_totals(GPUS[name].title, counts, len(failures))
        print(*failures, sep="\n", end="\n" * bool(failures))
        baseline = read_baseline(name)
        spill_more = compare(counts, baseline)
        regressions += len(failures) + (0 if arguments.update else spill_more)
        if arguments.update:
            others = {key: each for key, each in baseline.items() if group_of(key) not in arguments.groups}
            write_baseline(name, others | counts)
        if name == "radv":
            by_source = groupby(sorted(kernels, key=lambda each: str(each.source)), lambda each: each.source)
            results = run(partial(rocm.compile_all, arguments.tools / "rocm"), [list(each) for _, each in by_source])
            theirs = {kernel: result for kernel, result in results.items() if isinstance(result, Counts)}
            print_totals(rocm.TITLE, theirs, len(kernels) - len(theirs))
            compare_with_rocm(counts, theirs, arguments.kernels)
    return 1 if regressions else 0


if __name__ == "__main__":
    sys.exit(main())
