"""Files that earlier releases wrote, in a folder for each format version. Never regenerate them.

They come from the generated tables beside this file; each records its command line.
"""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import refusal, run, summary

HERE = Path(__file__).parent
PAIR = ["--train", HERE / "train.csv", "--test", HERE / "test.csv", "--target", "y"]
PERMUTATION_TEST = ["mmd", *PAIR, "--sigma", 1, "--permutations", 19]

# A command that reads the file, whose name comes last.
READERS = {
    "weights": ["mmd", *PAIR, "--weights"],
    "table": ["inspect"],
    "predictions": ["inspect"],
    "model": ["predict", "--data", HERE / "test.csv", "--model"],
    "landmark_model": ["predict", "--data", HERE / "test.csv", "--model"],
    "learned_model": ["predict", "--data", HERE / "test.csv", "--model"],
    "checkpoint": [*PERMUTATION_TEST, "--checkpoint"],
}


def every_version(name):
    paths = sorted(HERE.glob(f"*/{name}.h5"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=[path.parent.name for path in paths])


def read(path, dataset):
    with h5py.File(path) as file:
        return file[dataset][:]


def source_of(path):
    own = path.with_suffix(".csv")
    return own if own.exists() else HERE / "train.csv"


@every_version("weights")
def test_weights(path):
    np.savetxt("same.csv", read(path, "weights"), header="weight", comments="")
    stored, as_text = (summary(*READERS["weights"], name) for name in (path, "same.csv"))
    assert stored["mmd2"] == as_text["mmd2"] < summary("mmd", *PAIR)["mmd2"]


@every_version("table")
def test_table(path):
    run("convert", path, "--out", "stored.csv")
    run("convert", source_of(path), "--out", "original.csv")
    assert Path("stored.csv").read_text() == Path("original.csv").read_text()


@every_version("predictions")
def test_predictions(path):
    run("convert", path, "--out", "stored.csv")
    assert np.array_equal(np.loadtxt("stored.csv", skiprows=1), read(path, "prediction"))


@every_version("model")
def test_a_model_predicts_what_it_did(path):
    run(*READERS["model"], path, "--out", "now.h5")
    then = read(path.with_name("predictions.h5"), "prediction")
    assert then.std() > 0.1
    np.testing.assert_allclose(read("now.h5", "prediction"), then, atol=1e-5)


@every_version("landmark_model")
def test_a_landmark_model_weighs_as_it_did(path):
    run("predict", "--model", path, "--data", HERE / "train.csv", "--out", "now.h5")
    then = read(path.with_name("weights.h5"), "weights")
    np.testing.assert_allclose(read("now.h5", "weights"), then, atol=1e-3)


@every_version("learned_model")
def test_a_learned_model_weighs_as_it_did(path):
    run("predict", "--model", path, "--data", source_of(path), "--out", "now.h5")
    then = np.loadtxt(path.with_name("learned_weights.csv"))
    np.testing.assert_allclose(read("now.h5", "weights"), then, atol=1e-3)


@every_version("learned_checkpoint")
def test_a_stopped_solve_under_the_learned_kernel_ends_as_it_would_have(path):
    stopped = shutil.copy(path, "copy.h5")
    assert summary("kmm", *PAIR, "--out", "now.h5", "--checkpoint", stopped)["resumed"]
    then = np.loadtxt(path.with_name("learned_weights.csv"))
    np.testing.assert_allclose(read("now.h5", "weights"), then, atol=2e-3)


@every_version("checkpoint")
def test_a_checkpoint_resumes(path):
    resumed = summary(*READERS["checkpoint"], shutil.copy(path, "copy.h5"))
    unbroken = summary(*PERMUTATION_TEST)
    assert resumed["resumed"]
    assert resumed["p_value"] == unbroken["p_value"]
    assert resumed["mmd2"] == pytest.approx(unbroken["mmd2"], rel=1e-5)


@pytest.mark.parametrize("name", READERS)
def test_the_version_after_the_last_stored_one_is_refused(name):
    """This also fails when a format gains a version and no file of it is stored here."""
    last = max(HERE.glob(f"*/{name}.h5"), key=lambda path: int(path.parent.name))
    with h5py.File(shutil.copy(last, "newer.h5"), "r+") as file:
        version = file.attrs["format_version"] = file.attrs["format_version"] + 1
    message = refusal(*READERS[name], "newer.h5", ranks=2)
    assert f"{name.replace('_', ' ')} file of version {version}" in message
    assert "upgrade mmd_dist" in message


@pytest.mark.parametrize("name", ["weights", "model", "landmark_model", "checkpoint"])
def test_a_file_on_which_hdf5_crashes_is_refused(name):
    whole = (HERE / "1" / f"{name}.h5").read_bytes()
    # The format's name is a length, the address of a heap, and an index in that heap.
    length, heap = len(f"mmd_dist {name}"), whole.index(b"GCOL")
    at = whole.index(length.to_bytes(4, "little") + heap.to_bytes(8, "little")) + 12
    Path("damaged.h5").write_bytes(whole[:at] + b"\xff" * 4 + whole[at + 4 :])
    assert "damaged.h5 is damaged" in refusal(*READERS[name], "damaged.h5", timeout=300)
