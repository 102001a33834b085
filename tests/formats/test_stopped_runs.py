"""Runs that release 0.1.0 left half done finish under the command that began them.

They resume if it means the same method, and begin again if not. Never regenerate these files.
"""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import refusal, run, stop_at_step, summary

HERE = Path(__file__).parent
PAIR = ["--train", HERE / "train.csv", "--test", HERE / "test.csv", "--target", "y"]
RESULTS = json.loads((HERE / "1" / "finished_runs.json").read_text())
KMM_FLAGS = {
    "kmm": [],
    "evfkmm": ["--method", "evfkmm", "--sample-size", 16],
    "landmark": ["--method", "landmark"],
}


def stored(name):
    return ["--checkpoint", shutil.copy(HERE / "1" / f"{name}_checkpoint.h5", "checkpoint.h5")]


def read(path, dataset):
    with h5py.File(path) as file:
        return file[dataset][:]


def notes_of(result):
    return [note for note in result["warnings"] if "checkpoint.h5" in note]


def resume(*command, ranks=1):
    result = summary(*command, ranks=ranks)
    assert result["resumed"] and not notes_of(result)


def begin_again(flag, *command, ranks=1):
    result = summary(*command, ranks=ranks)
    [note] = notes_of(result)
    assert not result["resumed"] and "begins again" in note and f"add {flag} to resume" in note
    assert not Path("checkpoint.h5").exists()
    return result


def edit_identity(change):
    with h5py.File("checkpoint.h5", "r+") as file:
        identity = json.loads(file["identity"][()]) | change
        del file["identity"]
        file["identity"] = json.dumps(identity)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", KMM_FLAGS)
def test_kmm_resumes_under_the_gaussian_kernel(name, ranks):
    kernel = [] if name == "landmark" else ["--kernel", "gaussian"]
    resume("kmm", *PAIR, *KMM_FLAGS[name], *kernel, "--out", "w.h5", *stored(name), ranks=ranks)
    np.testing.assert_allclose(read("w.h5", "weights"), RESULTS[name], atol=2e-3)


@pytest.mark.parametrize("name, ranks", [("kmm", 1), ("evfkmm", 2)])
def test_kmm_begins_again_where_it_now_learns_the_kernel(name, ranks):
    command = ["kmm", *PAIR, *KMM_FLAGS[name], "--out"]
    begin_again("--kernel gaussian", *command, "w.h5", *stored(name), ranks=ranks)
    run(*command, "unbroken.h5")
    assert np.array_equal(read("w.h5", "weights"), read("unbroken.h5", "weights"))


@pytest.mark.parametrize("name", ["kmm", "landmark"])
def test_an_old_job_can_be_stopped_and_resumed_once_more(name):
    command = ["kmm", *PAIR, *KMM_FLAGS[name], *stored(name)]
    stop_at_step(1, *command)
    resume(*command)


@pytest.mark.parametrize("ranks", [1, 2])
def test_train_resumes_as_hybrid(ranks):
    """It was stopped 50 steps from the end, so that rounding has no time to grow."""
    resume("train", *PAIR, "--method", "hybrid", "--out", "m.h5", *stored("train"), ranks=ranks)
    run("predict", "--model", "m.h5", "--data", HERE / "test.csv", "--out", "now.h5")
    np.testing.assert_allclose(read("now.h5", "prediction"), RESULTS["train"], atol=2e-3)


def test_default_train_begins_again():
    result = begin_again("--method hybrid", "train", *PAIR, "--out", "m.h5", *stored("train"))
    assert result["settings"]["method"] == "auto"


def test_a_default_of_networks_alone_begins_again_with_trees():
    command = ["train", *PAIR, "--out", "m.h5"]
    chosen = summary(*command, "--dry-run")["method"].replace("plain", "baseline")
    command += stored("train")
    edit_identity({"method": "auto", "chosen_method": chosen, "arch": "mlp"})
    result = summary(*command)
    [note] = notes_of(result)
    assert "networks alone" in note and not result["resumed"] and result["blend"]["trees"] > 0


def test_a_test_that_is_now_approximate_begins_again():
    """No stored table is so large that landmarks are its default, so they are asked for."""
    shutil.copy(HERE / "1" / "checkpoint.h5", "checkpoint.h5")
    command = ["mmd", *PAIR, "--sigma", 1, "--permutations", 19, "--landmarks", 8]
    result = begin_again("--exact", *command, "--checkpoint", "checkpoint.h5")
    assert result["mmd2"] == summary(*command)["mmd2"]


@pytest.mark.parametrize(
    "name, flags, key",
    [
        ("kmm", ["--seed", 1], "seed"),
        ("kmm", ["--drop", "x1"], "training data"),
        ("kmm", ["--bound", 5], "bound"),
        ("kmm", ["--ridge", 2], "ridge"),
        ("kmm", ["--method", "landmark"], "method"),
        ("landmark", [], "method"),
        ("landmark", ["--method", "landmark", "--landmarks", 8], "landmarks"),
        ("evfkmm", ["--kernel", "gaussian", "--sample-size", 17], "sample_size"),
        ("learned", ["--kernel", "gaussian"], "kernel"),
    ],
)
def test_other_differences_are_refused_by_name(name, flags, key):
    assert f'"{key}"' in refusal("kmm", *PAIR, *flags, *stored(name), ranks=2)


def test_a_job_that_the_last_build_took_over_from_the_first_resumes():
    command = ["kmm", *PAIR, "--kernel", "gaussian", *stored("kmm")]
    edit_identity({"begun by release 0.1": True})
    resume(*command)


def test_a_state_of_another_shape_is_done_again():
    command = ["kmm", *PAIR, "--out", "w.h5", *stored("learned")]
    with h5py.File("checkpoint.h5", "r+") as file:
        shorter = file["learned/landmarks"][:-128]
        del file["learned/landmarks"]
        file["learned/landmarks"] = shorter
    [note] = notes_of(summary(*command, ranks=2))
    assert "is done again" in note
    run("kmm", *PAIR, "--out", "unbroken.h5")
    assert np.array_equal(read("w.h5", "weights"), read("unbroken.h5", "weights"))
