"""The command line of scripts/conformance.sh."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from . import driver, expectations, scoreboard, suites
from .driver import Driver
from .outcome import OUTCOMES
from .results import Result, Store
from .suites import Suite, Test


def parse_arguments(table: dict[str, Suite]) -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(
        "scripts/conformance.sh",
        description="Runs each test in a process of its own, and fails if one does worse than its expectation. "
        "A test that already has a result from the same build of the driver is not run again.",
        epilog=f"Suites: {' '.join(table)}",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE[:PATTERN]", help="by default, all those built in --cts")
    add("--cts", type=path, metavar="DIR", help="the build directory of the Khronos OpenCL-CTS")
    add("--piglit", type=path, metavar="DIR", help="a built piglit; by default Debian's is fetched")
    add("--driver", type=path, metavar="FILE", help="another libscoria.so, or any driver's .icd file")
    add("--newer-lavapipe", action="store_true", help="run on conda-forge's lavapipe")
    add("--swiftshader", action="store_true", help="run on SwiftShader")
    add("--as", metavar="PROFILE", help="make lavapipe act as a GPU; see docs/testing.md")
    add("--results", type=path, metavar="DIR", help="where results and logs are kept; by default target/conformance")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="the tests to run at once")
    add("--time-limit", type=float, metavar="SECONDS", help="for one test, in place of its suite's")
    add("--rerun", choices=["all", "failed"], help="run every test again, or only those that no build has passed")
    add("--report", action="store_true", help="run nothing; judge the results that are there, for every device")
    add("--new-scoreboard", action="store_true", help="empty the scoreboard first, to fill it from this build")
    add("--no-scoreboard", action="store_true", help="leave docs/conformance.md as it is")
    arguments = parser.parse_intermixed_args()

    if not arguments.suites:
        if not (arguments.cts or arguments.report):
            parser.error("give --cts DIR, or name the suite piglit")
        built = (name for name, suite in table.items() if arguments.report or suite.executable(arguments.cts).exists())
        arguments.suites = list(built)
        if not arguments.suites:
            parser.error(f"no suite is built under {arguments.cts}/test_conformance")
    arguments.patterns = {}
    for name, _, pattern in (text.partition(":") for text in arguments.suites):
        if name not in table:
            parser.error(f"no suite is named {name}")
        if not (
            arguments.report or table[name].piglit or (arguments.cts and table[name].executable(arguments.cts).exists())
        ):
            parser.error(f"{name} needs --cts DIR, with {table[name].executable(Path('DIR'))} built")
        arguments.patterns.setdefault(name, []).extend(suites.expand(pattern or "*"))
    return arguments


def is_chosen(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def must_run(old: Result | None, build: str, rerun: str | None) -> bool:
    if old is None or rerun == "all":
        return True
    return old.outcome != "pass" if rerun == "failed" else old.build != build


def run_suites(stores: list[Store], target: Driver, arguments: argparse.Namespace) -> None:
    def run(store: Store, test: Test) -> None:
        if must_run(store.get(test.name), target.build, arguments.rerun):
            result = store.run(test, target, arguments.time_limit or test.suite.time_limit)
            line = f"{result.outcome}  {result.seconds:6.1f} s  {test.suite.name}:{test.name}  {result.note}"
            # One write, so that the lines of two jobs never mix.
            print(line.rstrip() + "\n", end="", flush=True)

    work = []
    for store in stores:
        suite = store.suite
        if suite.piglit:
            tests = suites.piglit_tests(suite, arguments.piglit)
        else:
            tests = suites.khronos_tests(suite, arguments.cts, target.environment)
        chosen = [test for test in tests if is_chosen(test.name, arguments.patterns[suite.name])]
        if not chosen:
            raise SystemExit(f"{suite.name} has no test named {' or '.join(arguments.patterns[suite.name])}")
        store.set_names([test.name for test in tests])
        work += [(store, test) for test in chosen]
    # Leaving `map` early, as on an interrupt, cancels the tests that have not started.
    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(lambda job: run(*job), work))


def judge(store: Store, patterns: list[str], build: str) -> tuple[int, scoreboard.Entry | None]:
    """Prints how a suite did. Returns its number of regressions, and its entry if `build` has run every test."""
    known = expectations.load(store.suite.name)
    names = store.names()
    results = {name: result for name in names if (result := store.get(name))}
    regressions = 0
    for name, result in results.items():
        expected = expectations.expected(known, store.device, name)
        if result.outcome != expected and is_chosen(name, patterns):
            worse = expectations.is_regression(expected, result.outcome)
            regressions += worse
            verdict = "REGRESSION" if worse else "better than expected"
            print(f"{verdict}: {store.suite.name}:{name}: {result.outcome}, expected {expected}; see {store.log(name)}")
    counts = Counter(result.outcome for result in results.values())
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)
    print(f"{store.device} {store.suite.name}: {tally}, {len(names) - len(results)} not run")
    if sum(result.build == build for result in results.values()) < len(names):
        return regressions, None
    own = scoreboard.Tally(*(counts[outcome] for outcome in OUTCOMES))
    return regressions, scoreboard.Entry(store.device, store.suite.name, store.suite.mode, own)


def main() -> int:
    table = suites.load()
    arguments = parse_arguments(table)
    if arguments.report:
        devices = sorted(path.name for path in arguments.results.glob("*/"))
        stores = [Store(arguments.results, device, table[name]) for device in devices for name in arguments.patterns]
        build = driver.build_of(arguments.driver)
    else:
        with tempfile.TemporaryDirectory(prefix="scoria-conformance-") as scratch:
            target = driver.prepare(arguments.driver, Path(scratch))
            stores = [Store(arguments.results, target.device, table[name]) for name in arguments.patterns]
            run_suites(stores, target, arguments)
        build = target.build
    verdicts = [judge(store, arguments.patterns[store.suite.name], build) for store in stores if store.names()]
    if not arguments.no_scoreboard and arguments.driver.suffix != ".icd":
        entries = (entry for _, entry in verdicts if entry)
        if not scoreboard.write(build, entries, arguments.new_scoreboard):
            print("The scoreboard is from another build, and stays as it is. See --new-scoreboard.")
    return 1 if any(regressions for regressions, _ in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
