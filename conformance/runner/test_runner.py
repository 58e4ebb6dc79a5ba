"""The runner's judgements, on logs and tests made up here."""

import tempfile
import unittest
from pathlib import Path

from . import expectations, outcome, scoreboard, suites
from .driver import Driver
from .results import Store

PASSED = '{"results": {"sum": "pass"}}'


class RunnerTest(unittest.TestCase):
    def test_success_for_want_of_a_feature_is_a_skip(self) -> None:
        log = "sum...\nExtension cl_khr_fp64 not supported; skipping.\nsum passed\n"
        self.assertEqual(outcome.khronos(0, log, PASSED), "skip")

    def test_leaving_out_one_type_of_many_is_a_pass(self) -> None:
        log = "sum...\nint\nSkipping half\nfloat\nsum passed\n"
        self.assertEqual(outcome.khronos(0, log, PASSED), "pass")

    def test_a_crash_after_passing_or_an_exit_without_a_result_is_a_failure(self) -> None:
        self.assertEqual(outcome.khronos(-11, "sum...\nsum passed\n", PASSED), "fail")
        self.assertEqual(outcome.khronos(0, "sum...\n", ""), "fail")
        self.assertEqual(outcome.piglit(0, 'PIGLIT: {"subtest": {"a" : "pass"}}\n'), "fail")

    def test_an_expectation_covers_only_its_tests_and_devices(self) -> None:
        known = expectations.parse('[[fail]]\ntests = ["loop*"]\ndevices = ["lavapipe-22.*"]\nreason = "capped"')
        cases = [("lavapipe-22.3", "loops"), ("lavapipe-26.2", "loops"), ("lavapipe-22.3", "sum")]
        self.assertEqual([expectations.expected(known, *case) for case in cases], ["fail", "pass", "pass"])
        self.assertTrue(expectations.is_regression("pass", "skip"))
        self.assertFalse(expectations.is_regression("fail", "pass"))

    def test_an_expectation_holds_under_every_profile_but_those_that_it_excepts(self) -> None:
        entry = 'tests = ["*"]\ndevices = ["cpu"]\nexcept_devices = ["*-as-nvidia"]\nreason = "lacking"'
        known = expectations.parse(f"[[skip]]\n{entry}")
        devices = ["cpu", "cpu-as-discrete", "cpu-as-nvidia"]
        self.assertEqual([expectations.expected(known, device, "sum") for device in devices], ["skip", "skip", "pass"])

    def test_every_checked_in_expectation_has_a_suite_and_a_reason(self) -> None:
        for path in expectations.DIRECTORY.iterdir():
            self.assertIn(path.stem, suites.load())
            self.assertTrue(expectations.load(path.stem))

    def test_a_test_that_hangs_is_stopped_and_remembered_as_a_failure(self) -> None:
        suite = suites.Suite("slow")
        with tempfile.TemporaryDirectory() as root:
            store = Store(Path(root), "device", suite)
            store.set_names(["nap"])
            result = store.run(
                suites.Test(suite, "nap", ["sleep", "60"], Path(root)), Driver({}, "build", "platform", "device"), 0.1
            )
            self.assertEqual((result.outcome, result.note), ("fail", "out of time"))
            self.assertEqual(store.get("nap"), result)

    def test_the_scoreboard_gathers_the_runs_of_one_build_and_no_other(self) -> None:
        def entry(device: str, suite: str, *tally: int) -> scoreboard.Entry:
            return scoreboard.Entry(device, suite, "full", scoreboard.Tally(*tally))

        with tempfile.TemporaryDirectory() as root:
            page = Path(root) / "page.md"
            page.write_text(f"Before.\n{scoreboard.Scoreboard('old')}After.\n")
            first = [entry("gpu", name, 1, 2, 3) for name in ("api", "basic", "piglit")]
            self.assertTrue(scoreboard.write("new", first, True, page))
            second = [entry("gpu", "basic", 6, 0, 0), entry("cpu", "api", 5, 0, 1)]
            self.assertTrue(scoreboard.write("new", second, False, page))
            self.assertFalse(scoreboard.write("other", [entry("gpu", "api", 9, 9, 9)], False, page))
            rows = page.read_text().splitlines()
        self.assertEqual((rows[0], rows[2], rows[-1]), ("Before.", "| Suite | Mode | cpu | gpu |", "After."))
        expected = [
            "| api | full | 5 / 0 / 1 | 1 / 2 / 3 |",
            "| basic | full |  | 6 / 0 / 0 |",
            "| **Khronos total** |  | **5 / 0 / 1** | **7 / 2 / 3** |",
            "| piglit | full |  | 1 / 2 / 3 |",
        ]
        self.assertEqual(rows[4:-2], expected)
