"""Files that release 0.1.0 (commit 02e0b6b) wrote for the generated tables in 0.1.0/, which have
what a change of encoding could disturb. Each records its command line. Never regenerate them.
"""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET, refusal, run, summary
from weights import read_weights

STORED = Path(__file__).parent / "0.1.0"
FINISHED = json.loads((STORED / "finished_runs.json").read_text())
# A category of 70 levels, missing cells, and one cell of 1e12.
EXTREME = ["--train", STORED / "extreme_train.csv", "--test", STORED / "extreme_test.csv"]
EXTREME += ["--target", "y"]
ON_RANKS = pytest.mark.parametrize("ranks", [1, 2])


def column(path):
    return np.loadtxt(path, skiprows=1)


def predict(model, data, **options):
    run("predict", "--model", model, "--data", STORED / data, "--out", "now.csv", **options)
    return column("now.csv")


def description(name):
    with h5py.File(STORED / name) as file:
        return json.loads(file["description"][()])


@ON_RANKS
def test_a_model_that_realigned_a_column_expects_the_drifted_readings(ranks):
    """x1 reads 2.5 too high in the test table, and y is 2 x1 + ..., so ignoring that costs 5."""
    now = predict(STORED / "realigned_model.h5", "drifted_test.csv", ranks=ranks)
    np.testing.assert_allclose(now, column(STORED / "realigned_predictions.csv"), atol=1e-4)
    assert np.sqrt(np.mean((now - pd.read_csv(STORED / "drifted_test.csv").y) ** 2)) < 0.5


def test_a_stopped_train_that_had_realigned_a_column_begins_again():
    checkpoint = shutil.copy(STORED / "realigned_checkpoint.h5", "checkpoint.h5")
    command = ["train", "--train", STORED / "drifted_train.csv", "--target", "y", "--hidden", 8]
    command += ["--test", STORED / "drifted_test.csv", "--out", "model.h5"]
    result = summary(*command, "--checkpoint", checkpoint, ranks=2)
    [note] = [note for note in result["warnings"] if checkpoint in note]
    assert not result["resumed"] and "begins again" in note and "--drifted" in note
    finished = predict("model.h5", "drifted_test.csv")
    run(*command)
    assert np.array_equal(finished, predict("model.h5", "drifted_test.csv"))


@ON_RANKS
def test_an_ensemble_predicts_what_it_did(ranks):
    assert description("ensemble_model.h5")["members"] == 3
    now = predict(STORED / "ensemble_model.h5", "drifted_test.csv", ranks=ranks)
    np.testing.assert_allclose(now, column(STORED / "ensemble_predictions.csv"), atol=1e-4)


@ON_RANKS
@pytest.mark.parametrize("kind", ["learned", "landmark"])
def test_a_weight_model_with_many_levels_and_missing_cells_weighs_as_it_did(kind, ranks):
    model = f"levels_{kind}_model.h5"
    described = description(model)
    shop, town = described["encoder"]["columns"][6:8]
    assert (len(shop["levels"]), len(town["levels"]), len(town["rare_levels"])) == (70, 71, 9)
    assert kind == "landmark" or described["terms"][0]["kind"] == "gaussian"
    then = column(STORED / f"levels_{kind}_weights.csv")
    assert then.std() > 0.5
    now = predict(STORED / model, "levels_train.csv", ranks=ranks)
    np.testing.assert_allclose(now, then, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["parts_weights.h5", "parts_weights.parquet", "parts_weights.csv"])
def test_weights_for_a_folder_of_twelve_parts_meet_their_own_rows(name):
    """They were stored with part-2 before part-10, which is not the order of the names' bytes."""
    parts = [pd.read_csv(STORED / "parts" / f"part-{k}.csv") for k in range(12)]
    pd.concat(parts).to_csv("joined.csv", index=False)
    np.savetxt("same.csv", read_weights(STORED / "parts_weights.h5"), header="weight", comments="")
    rest = ["--test", STORED / "parts_test.csv", "--sigma", 2]
    command = ["mmd", "--train", STORED / "parts", *rest, "--weights", STORED / name]
    if name.endswith(".parquet") and not HAS_PARQUET:
        pytest.skip("built without libparquet")
    if name.endswith(".csv"):  # which cannot show who wrote it
        assert "--part-order natural" in refusal(*command)
        command += ["--part-order", "natural"]
    stored = summary(*command, ranks=2)
    joined = summary("mmd", "--train", "joined.csv", *rest, "--weights", "same.csv")
    assert stored["mmd2"] == pytest.approx(joined["mmd2"], rel=1e-3)
    assert stored["mmd2"] < summary("mmd", "--train", "joined.csv", *rest)["mmd2"] / 5


def test_old_weights_that_name_another_table_are_not_taken_for_a_folders():
    shutil.copytree(STORED / "parts", "other")
    command = ["mmd", "--train", "other", "--test", STORED / "parts_test.csv"]
    assert "--part-order" in refusal(*command, "--weights", STORED / "parts_weights.h5")


def test_a_job_that_was_stopped_on_a_folder_begins_again():
    command = ["kmm", "--train", STORED / "parts", "--test", STORED / "parts_test.csv"]
    command += ["--fail-on", "never", "--out"]
    checkpoint = shutil.copy(STORED / "parts_checkpoint.h5", "checkpoint.h5")
    assert '"seed"' in refusal(*command, "weights.h5", "--checkpoint", checkpoint, "--seed", 1)
    result = summary(*command, "weights.h5", "--checkpoint", checkpoint, ranks=2)
    [note] = [note for note in result["warnings"] if "checkpoint.h5" in note]
    assert not result["resumed"] and "begins again" in note and "another order" in note
    run(*command, "unbroken.h5")
    assert np.array_equal(read_weights(), read_weights("unbroken.h5"))
    checkpoint = shutil.copy(STORED / "parts_checkpoint.h5", "checkpoint.h5")
    flags = ["--checkpoint", checkpoint, "--part-order", "natural"]
    assert summary(*command, "weights.h5", *flags)["resumed"]
    np.testing.assert_allclose(read_weights(), read_weights(STORED / "parts_weights.h5"), atol=0.01)


def finish(name, command, *flags, ranks):
    checkpoint = shutil.copy(STORED / f"{name}_checkpoint.h5", "checkpoint.h5")
    result = summary(command, *EXTREME, *flags, "--checkpoint", checkpoint, ranks=ranks)
    assert not Path(checkpoint).exists()
    return result


GAUSSIAN = ["--kernel", "gaussian", "--method", "evfkmm", "--sample-size", 16, "--shards", 2]
TAME = ["--drop", "x3"]


@ON_RANKS
def test_a_stopped_gaussian_solve_resumes(ranks):
    flags = [*TAME, *GAUSSIAN, "--out", "weights.h5"]
    assert finish("tame_gaussian", "kmm", *flags, ranks=ranks)["resumed"]
    then = column(STORED / "tame_gaussian_weights.csv")
    np.testing.assert_allclose(read_weights(), then, atol=2e-3)


@ON_RANKS
def test_a_stopped_permutation_test_resumes(ranks):
    result = finish("tame_mmd", "mmd", *TAME, "--permutations", 99, ranks=ranks)
    then = json.loads((STORED / "tame_mmd.json").read_text())
    assert result["resumed"] and {key: result[key] for key in then} == pytest.approx(then, rel=1e-4)


@pytest.mark.parametrize(("name", "flags"), [("kmm", []), ("gaussian", GAUSSIAN)])
def test_stopped_weights_of_a_table_with_a_fill_value_begin_again(name, flags):
    assert not finish(f"extreme_{name}", "kmm", *flags, "--out", "weights.h5", ranks=2)["resumed"]
    run("kmm", *EXTREME, *flags, "--out", "unbroken.h5")
    np.testing.assert_array_equal(read_weights(), read_weights("unbroken.h5"))
    assert np.corrcoef(read_weights(), FINISHED[name])[0, 1] > 0.9


def test_a_stopped_test_of_a_table_with_a_fill_value_begins_again():
    result = finish("extreme_mmd", "mmd", "--permutations", 99, ranks=2)
    assert not result["resumed"] and result["p_value"] == FINISHED["mmd"]["p_value"]
    assert result["mmd2"] == pytest.approx(summary("mmd", *EXTREME)["mmd2"], rel=1e-6)


@ON_RANKS
def test_a_stopped_default_train_finishes_with_as_good_a_model(ranks):
    """The wild cell is in x3, which is noise. The release lost that column to it and gained by the
    loss, so the model to equal is that of the table without the cell."""
    result = finish("extreme_train", "train", "--hidden", 8, "--out", "model.h5", ranks=ranks)
    [note] = [note for note in result["warnings"] if "checkpoint.h5" in note]
    assert not result["resumed"] and "begins again" in note and "without cleaning" in note
    finished = predict("model.h5", "extreme_test.csv")
    run("train", *EXTREME, "--hidden", 8, "--out", "unbroken.h5")
    assert np.array_equal(finished, predict("unbroken.h5", "extreme_test.csv"))
    pd.read_csv(STORED / "extreme_train.csv").replace(1e12, 0).to_csv("tame.csv", index=False)
    run("train", "--train", "tame.csv", *EXTREME[2:], "--hidden", 8, "--out", "tame.h5")
    truth = pd.read_csv(STORED / "extreme_test.csv").y
    tame = np.mean((predict("tame.h5", "extreme_test.csv") - truth) ** 2)
    assert np.mean((finished - truth) ** 2) < 1.1 * tame
    assert np.mean((finished - FINISHED["train"]) ** 2) < truth.var() / 50
