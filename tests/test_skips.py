"""In CI a skipped test is a failure, unless it only lacks the public data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

SKIPS = {
    "call": "def test(): pytest.skip('no tool')",
    "mark": "@pytest.mark.skipif(True, reason='no tool')\ndef test(): pass",
    "module": "pytest.importorskip('absent', reason='no tool')",
    "fixture": "@pytest.fixture\ndef tool(): pytest.skip('no tool')\ndef test(tool): pass",
}


def run_pytest(source, *flags, in_ci, build="plain"):
    """Runs these tests beside one that passes, under the project's own conftest.py."""
    shutil.copy(ROOT / "tests" / "conftest.py", ".")
    Path("test_given.py").write_text(f"import pytest\n{source}\n")
    Path("test_passing.py").write_text("def test(): pass\n")
    Path(build, "src").mkdir(parents=True, exist_ok=True)
    Path(build, "src", "mmd_dist").write_text("__asan_init" if build == "sanitized" else "")
    env = {
        "PYTHONPATH": str(ROOT / "tests" / "support"),
        "MMD_DIST_BUILD": build,
        "MMD_DIST_DATA": "absent",
        "MMD_DIST_SKIP_NOTHING": "1" if in_ci else "",
    }
    command = [sys.executable, "-m", "pytest", "-v", "--basetemp=temporary", *flags]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize("kind", SKIPS)
def test_a_skip_fails_only_in_ci(kind):
    assert run_pytest(SKIPS[kind], in_ci=False).returncode == 0
    result = run_pytest(SKIPS[kind], in_ci=True)
    assert result.returncode != 0 and "is set. Skipped: no tool" in result.stdout


def test_an_expected_failure_is_no_way_round():
    assert run_pytest("@pytest.mark.xfail\ndef test(): assert 0", in_ci=True).returncode == 1


@pytest.mark.parametrize("kind", ["call", "module"])
def test_a_skip_on_a_worker_fails_too(kind):
    result = run_pytest(SKIPS[kind], "--numprocesses=1", in_ci=True)
    assert result.returncode != 0 and "is set. Skipped: no tool" in result.stdout


def test_the_public_data_may_be_absent():
    result = run_pytest("def test(shared_data): assert 0", in_ci=True)
    assert result.returncode == 0 and "1 passed, 1 skipped" in result.stdout


@pytest.mark.parametrize("build, runs", [("plain", "unsanitized"), ("sanitized", "sanitized")])
def test_a_test_of_one_build_runs_there_and_is_deselected_in_the_other(build, runs):
    marks = ["sanitized", "unsanitized"]
    source = "\n".join(f"@pytest.mark.{mark}\ndef test_{mark}(): pass" for mark in marks)
    result = run_pytest(source, in_ci=True, build=build)
    assert result.returncode == 0 and "2 passed, 1 deselected" in result.stdout
    assert f"::test_{runs} PASSED" in result.stdout


def test_a_missing_python_extension_fails_only_in_ci():
    env = os.environ | {"MMD_DIST_BUILD": "absent"}
    command = [sys.executable, "-m", "pytest", "--collect-only", ROOT / "tests" / "python"]
    codes = [
        subprocess.run(command, env=env | {"MMD_DIST_SKIP_NOTHING": value}).returncode
        for value in ("", "1")
    ]
    assert codes == [pytest.ExitCode.NO_TESTS_COLLECTED, pytest.ExitCode.INTERRUPTED]
