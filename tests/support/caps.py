"""Small jobs of every kind, and what becomes of them under a limit on address space."""

import re
from pathlib import Path

from harness import run

PAIR = "--train train.h5 --test test.h5 --target y --fail-on never"
JOBS = {
    "generate": "generate missingness --train-rows 300 --test-rows 300 --out out",
    "inspect": "inspect train.h5",
    "convert": "convert train.csv --out out.h5",
    "kmm": f"kmm {PAIR} --out out.h5 --report out.html",
    "kmm exact": f"kmm {PAIR} --kernel gaussian --method exact --out out.csv --checkpoint saved",
    "kmm compressed": f"kmm {PAIR} --method evfkmm --sample-size 100 --landmarks 32 --out out.h5",
    "kmm landmark": f"kmm {PAIR} --method landmark --landmarks 32 --out out.h5",
    "kmm ipm": f"kmm {PAIR} --method exact --solver ipm --out out.h5",
    "kmm dry run": f"kmm {PAIR} --dry-run",
    "mmd": f"mmd {PAIR} --report out.html",
    "mmd permutations": f"mmd {PAIR} --permutations 19",
    "mmd landmarks": f"mmd {PAIR} --landmarks 32",
    "train": f"train {PAIR} --steps 5 --out out.h5 --report out.html",
    "mask": f"mask {PAIR} --steps 5 --copies 2 --out out.h5",
    "mask random": f"mask {PAIR} --masker random --copies 2 --out out.csv --report out.html",
    "monitor": f"monitor {PAIR} --window-rows 50 --score x1 --out out.csv --report out.html",
    "predict": "predict --model model.h5 --data test.h5 --out out.h5",
    "predict weights": "predict --model ratio.h5 --data test.h5 --out out.csv",
}
CAPS = range(100, 1001, 50)
# These come before our code runs, from each rank. Some builds of OpenBLAS allocate as they load.
FAILED_TO_LOAD = "error while loading shared libraries|^OpenBLAS error: Memory allocation"


def write_inputs():
    rows = "--train-rows 300 --test-rows 300"
    for ending in ("h5", "csv"):
        run(*f"generate missingness {rows} --format {ending} --out .".split())
    run(*f"train {PAIR} --steps 5 --out model.h5".split())
    run(*f"kmm {PAIR} --method landmark --landmarks 32 --save-model ratio.h5".split())


def limited_to(megabytes):
    """A wrapper for the ranks alone. The launcher has needs and failures of its own."""
    return ["sh", "-c", f'ulimit -v {int(megabytes * 1000)} && exec "$@"', "sh"]


def succeeds_under(megabytes, words, ranks=1, timeout=60):
    """Whether the job gave its result. Anything but that or one message on memory is an error."""
    options = {"ranks": ranks, "code": None, "timeout": timeout, "wrapper": limited_to(megabytes)}
    process = run(*words.split(), "--quiet", **options)
    lines = [line for line in process.stderr.splitlines() if ": warning: " not in line]
    what = f"{megabytes} MB: exit {process.returncode}: {process.stderr}"
    assert not list(Path().glob(".*")), what
    if process.returncode == 0:
        assert process.stdout, what
        assert not lines, what
    elif lines and all(re.search(FAILED_TO_LOAD, line) for line in lines):
        assert len(lines) <= ranks, what
    else:
        assert (process.returncode, len(lines)) == (1, 1), what
        assert lines[0].startswith("mmd_dist: error: "), what
        assert "memory" in lines[0], what
    return process.returncode == 0
