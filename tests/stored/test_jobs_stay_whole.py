"""A job's outputs appear together, and its checkpoint serves no other input."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import ONE_NODE, WITH_FAULTS, refusal, stop_at_step, summary

PAIR = ["--train", "a.csv", "--test", "b.csv"]


def write_pair():
    """With --max-levels 3, all shops but the first two share a feature."""
    random = np.random.default_rng(0)
    shops = np.repeat(["big", "mid", "r1", "r2", "r3"], [100, 50, 24, 16, 10])
    for name, shift in ("a", 0), ("b", 0.3):
        x = random.normal(shift, 1, 200)
        table = pd.DataFrame({"x": x, "shop": shops, "y": 2 * x})
        table.to_csv(f"{name}.csv", index=False)
    return table


@pytest.mark.parametrize(
    "command", [["kmm"], ["train", "--method", "weighted", "--steps", 5, "--out", "m.h5"]]
)
def test_test_rows_that_moved_between_rare_levels_are_another_job(command):
    test = write_pair()
    job = [*command, *PAIR, "--target", "y", "--max-levels", 3, "--checkpoint", "saved"]
    stop_at_step(2, *job)
    moved = test.copy()
    moved.loc[[150, 199], "shop"] = "r3", "r1"
    moved.to_csv("b.csv", index=False)
    assert '"test data"' in refusal(*job)
    test.to_csv("b.csv", index=False)
    assert summary(*job, "--fail-on", "never")["resumed"]


def test_other_levels_under_the_same_codes_are_another_job():
    test = write_pair()
    job = ["train", *PAIR, "--target", "y", "--method", "weighted", "--out", "m.h5"]
    job += ["--checkpoint", "saved"]
    test.replace({"r3": "r4"}).to_csv("b.csv", index=False)
    stop_at_step(2, *job)
    test.replace({"r3": "a new shop"}).to_csv("b.csv", index=False)
    assert '"categories"' in refusal(*job)


@pytest.mark.parametrize(
    "job, earlier, last",
    [
        (["kmm", *PAIR, "--out", "out/w.csv", "--save-model", "out/m.h5"], ["w.csv", "m.h5"], 2),
        (["generate", "gaussian", "--format", "csv", "--out", "out"], ["train.csv", "test.csv"], 3),
    ],
)
def test_if_one_output_fails_none_is_written(job, earlier, last):
    write_pair()
    Path("out").mkdir()
    for name in earlier:
        Path("out", name).write_text("earlier")
    for event in "sync", "rename":
        env = os.environ | ONE_NODE | {"MMD_DIST_FAULT": f"0 {event} {last} fail"}
        result = subprocess.run([WITH_FAULTS, *job], env=env, capture_output=True, text=True)
        assert result.returncode == 1 and "cannot write" in result.stderr
        left = {path.name: path.read_bytes() for path in Path("out").iterdir()}
        assert left == dict.fromkeys(earlier, b"earlier")
    summary(*job)
    left = [path.read_bytes() for path in Path("out").iterdir()]
    assert len(left) == last and b"earlier" not in left
