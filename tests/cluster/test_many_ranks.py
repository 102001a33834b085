"""Every command on 64 ranks, against the same command on one."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ONE_NODE, mpirun
from jobs import numbers_in

ROWS = [20, 300]
PAIR = "--train ../train{rows}.csv --test ../test{rows}.csv --target y --fail-on never"
NEW = "../test{rows}.csv"
# The command, the ending of what it writes or the keys of its summary, and the tolerance.
RUNS = {
    "evfkmm": (f"kmm {PAIR} --kernel gaussian --method evfkmm --sample-size 16", ".h5", 0),
    "learned evfkmm": (f"kmm {PAIR} --method evfkmm --sample-size 16", ".h5", 0),
    "exact": (f"kmm {PAIR} --kernel gaussian --method exact", ".csv", 0),
    "ipm": (f"kmm {PAIR} --method exact --solver ipm", ".h5", 1e-4),
    "landmark": (f"kmm {PAIR} --method landmark --landmarks 8", ".h5", 1e-2),
    "mmd": (f"mmd {PAIR} --permutations 19", ["mmd2", "p_value"], 1e-6),
    "train": (f"train {PAIR} --steps 3", ".h5", 1e-3),
    "mask": (f"mask {PAIR} --steps 3 --copies 2", ".csv", 0),
    "predict": (f"predict --model train{{rows}}.h5 --data {NEW}", ".csv", 1e-2),
    "inspect": (f"inspect {NEW}", ["columns"], 1e-9),
    "convert": (f"convert {NEW}", ".h5", 0),
    "generate": ("generate gaussian --train-rows {rows} --test-rows {rows}", "/train.h5", 0),
}
# These need a table of more than 3,000 rows, or one whose shards have several panels.
LARGE = 3100
SAMPLES = f"kmm {PAIR} --method evfkmm --sample-size 64"
LARGE_RUNS = {
    "learned": (f"kmm {PAIR}", ".h5", 0),
    "blocks": (f"kmm {PAIR} --kernel gaussian --method exact --tol 1e-4", ".h5", 0),
    "compressed": (f"{SAMPLES} --landmarks 64 --samples 100 --shards 2", ".h5", 0),
    "cholesky": (f"mmd {PAIR} --landmarks 1024 --permutations 0", ["mmd2"], 1e-6),
}
CASES = [(name, rows) for rows in ROWS for name in RUNS] + [(name, LARGE) for name in LARGE_RUNS]
RUNS |= LARGE_RUNS
WITH_MISSING_CELLS = {"mask", "convert"}
# A waiting rank would otherwise poll a mailbox for each of 32 peers, besides its own queue.
ONE_QUEUE = {"OMPI_MCA_btl_vader_fbox_max": "0"}


def numbers_of(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_of(part)]
    return [value] if isinstance(value, int | float) else []


def on_few_cores():
    """Of two cores, ranks on one would spin whenever another test held up those on the other."""
    cores = os.sched_getaffinity(0)
    is_crowded = len(cores) == 2 and "PYTEST_XDIST_WORKER" in os.environ
    return ["taskset", "--cpu-list", str(max(cores))] if is_crowded else []


def run_all(folder, ranks):
    words = []
    for name, rows in CASES:
        command, written, _ = RUNS[name]
        words += command.format(rows=rows).split()
        if isinstance(written, str):
            words += ["--out", f"{name}{rows}{written}".partition("/")[0]]
        words += ["--json", "--quiet", "then"]
    folder.mkdir()
    output = subprocess.check_output(
        [*on_few_cores(), *mpirun(ranks), BUILD / "tests" / "mmd_dist_in_turn", *words],
        cwd=folder,
        env=os.environ | ONE_NODE | ONE_QUEUE,
        stdin=subprocess.DEVNULL,
        text=True,
        timeout=900,
    )
    summaries = json.loads("[" + output.replace("\n}\n{", "\n},{") + "]")
    results = {}
    for (name, rows), summary in zip(CASES, summaries, strict=True):
        assert summary["ranks"] == ranks
        written = RUNS[name][1]
        if isinstance(written, str):
            results[name, rows] = numbers_in(folder / f"{name}{rows}{written}")
        else:
            results[name, rows] = numbers_of([summary[key] for key in written])
        results[name] = summary
    return results


def write_large_tables(folder):
    """Sorted, so that ranks differ in their numbers and in their levels."""
    random = np.random.default_rng(0)
    for name, rows, mean in ("train", LARGE, 0), ("test", 8400, 0.4):
        frame = pd.DataFrame(random.normal(mean, 1, (rows, 4)), columns=["a", "b", "c", "y"])
        frame["kind"] = random.choice(
            ["x", "y", "z"], rows, p=[0.5 - mean / 2, 0.3, 0.2 + mean / 2]
        )
        frame.sort_values(["kind", "a"]).to_csv(folder / f"{name}{LARGE}.csv", index=False)


@pytest.fixture(scope="module")
def results(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    for name in ("train", "test"):
        lines = (tables / "small" / f"{name}.csv").read_text().splitlines(keepends=True)
        for rows in ROWS:
            (folder / f"{name}{rows}.csv").write_text("".join(lines[: rows + 1]))
    write_large_tables(folder)
    return {ranks: run_all(folder / str(ranks), ranks) for ranks in (1, 64)}


@pytest.mark.parametrize("name, rows", CASES)
def test_64_ranks_agree_with_one(results, name, rows):
    many, one = results[64][name, rows], results[1][name, rows]
    assert np.isfinite(many).any() if name in WITH_MISSING_CELLS else np.isfinite(many).all()
    assert len(many) > 0
    np.testing.assert_allclose(many, one, rtol=0, atol=RUNS[name][2])


def test_the_large_runs_reach_what_they_are_for(results):
    runs = results[64]
    assert runs["learned"]["settings"]["kernel"] == "learned" and runs["learned"]["terms"]
    assert runs["blocks"]["solves"]["busy_ranks"] == 64 and runs["blocks"]["solves"]["count"] == 1
    assert 0 < runs["compressed"]["compression"]["rms_error"] < 0.1
    assert runs["compressed"]["solves"]["busy_ranks"] == 64
    assert runs["cholesky"]["landmarks"] >= 1024
    for name in ("learned", "blocks", "compressed"):
        assert np.std(runs[name, LARGE]) > 0.2
