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


def compile_with_rocm(root: Path, kernels: list[Kernel]) -> dict[str, Counts]:
    by_source = groupby(sorted(kernels, key=lambda each: str(each.source)), lambda each: each.source)
    return succeeded(run(partial(rocm.compile_all, root), [list(each) for _, each in by_source]))


def compare_with_rocm(mode: str, ours: dict[str, Counts], theirs: dict[str, Counts], each: bool) -> None:
    def summarise(title: str, names: Iterable[str]) -> None:
        if part := [ratios[name] for name in names]:
            print(f"  {title}: {geometric_mean(part):.2f} over {len(part)} kernels, at worst {max(part):.2f}")

    print(f"Vector instructions on Navi 21, Scoria's over ROCm's, {mode}:")
    ratios = {name: ours[name].vector / theirs[name].vector for name in sorted(comparable(ours, theirs))}
    for group, members in groupby(ratios, group_of):
        names = list(members)
        summarise(group, names)
        for name in names if each else ():
            print(f"    {name}: {ours[name].vector} / {theirs[name].vector} = {ratios[name]:.2f}")
    summarise("all applications", (name for name in ratios if group_of(name) not in OWN))


def comparable(ours: dict[str, Counts], theirs: dict[str, Counts]) -> set[str]:
    """The kernels with no loop on either side. Compilers unroll differently, so no others compare."""
    both = ours.keys() & theirs
    return {name for name in both if all(it.vector and not it.loops for it in (ours[name], theirs[name]))}


def succeeded(results: dict[str, Counts | str]) -> dict[str, Counts]:
    return {kernel: result for kernel, result in results.items() if isinstance(result, Counts)}


def in_batches(kernels: list[Kernel]) -> list[list[Kernel]]:
    return [kernels[first : first + BATCH] for first in range(0, len(kernels), BATCH)]


def group_of(name: str) -> str:
    return name.partition("/")[0]


def main() -> int:
    arguments = parse_arguments()
    kernels = corpus.load(arguments.corpus, arguments.groups)
    if not kernels:
        raise SystemExit("No kernel was captured.")
    mesa = Mesa(arguments.tools / "mesa-gpus", arguments.scoria)
    regressions = 0
    for name in arguments.gpu or GPUS:
        compiler = partial(mesa.compile, GPUS[name])
        results = run(compiler, in_batches(kernels))
        counts = succeeded(results)
        # An application would not have launched a kernel on a device that does not advertise what it needs.
        refused = {kernel: cause for kernel, cause in results.items() if isinstance(cause, str)}
        failures = [f"  FAILED {kernel}: {cause}" for kernel, cause in refused.items() if "device lacks" not in cause]
        print_totals(GPUS[name].title, counts, len(failures))
        print(*failures, sep="\n", end="\n" * bool(failures))
        baseline = read_baseline(name)
        spill_more = compare(counts, baseline)
        regressions += len(failures) + (0 if arguments.update else spill_more)
        if arguments.update:
            others = {key: each for key, each in baseline.items() if group_of(key) not in arguments.groups}
            write_baseline(name, others | counts)
        if name == "radv":
            theirs = compile_with_rocm(arguments.tools / "rocm", kernels)
            print_totals(rocm.TITLE, theirs, len(kernels) - len(theirs))
            compare_with_rocm("as built", counts, theirs, arguments.kernels)
            chosen = comparable(counts, theirs)
            for mode in ("specialised", "relaxed"):
                varied = [corpus.vary(kernel, mode) for kernel in kernels if kernel.name in chosen]
                theirs = compile_with_rocm(arguments.tools / "rocm", varied)
                compare_with_rocm(mode, succeeded(run(compiler, in_batches(varied))), theirs, arguments.kernels)
    return 1 if regressions else 0


if __name__ == "__main__":
    sys.exit(main())
