"""Runs that release 0.1.0 left half done end as they would have, under the command that began them.

That holds when a default has changed since, too. Never regenerate these files.
"""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import run, summary

HERE = Path(__file__).parent
PAIR = ["--train", HERE / "train.csv", "--test", HERE / "test.csv", "--target", "y"]
RESULTS = json.loads((HERE / "1" / "finished_runs.json").read_text())
KMM_FLAGS = {
    "kmm": [],
    "evfkmm": ["--method", "evfkmm", "--sample-size", 16],
    "landmark": ["--method", "landmark"],
}


def resume(name, *command, ranks):
    stored = shutil.copy(HERE / "1" / f"{name}_checkpoint.h5", "checkpoint.h5")
    assert summary(*command, "--checkpoint", stored, ranks=ranks)["resumed"]


def read(path, dataset):
    with h5py.File(path) as file:
        return file[dataset][:]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", KMM_FLAGS)
def test_kmm(name, ranks):
    resume(name, "kmm", *PAIR, *KMM_FLAGS[name], "--out", "weights.h5", ranks=ranks)
    np.testing.assert_allclose(read("weights.h5", "weights"), RESULTS[name], atol=2e-3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_train(ranks):
    """It was stopped 50 steps from the end, so that rounding has no time to grow."""
    resume("train", "train", *PAIR, "--out", "model.h5", ranks=ranks)
    run("predict", "--model", "model.h5", "--data", HERE / "test.csv", "--out", "now.h5")
    np.testing.assert_allclose(read("now.h5", "prediction"), RESULTS["train"], atol=2e-3)
