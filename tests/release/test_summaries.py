"""The JSON keys that the docs show mean what they did in release 0.1.0, on which these pass too.

Each is recomputed from the tables and the written files. A key that the docs do not show is free.
"""

import h5py
import interface
import numpy as np
import pandas as pd
import pytest
from harness import summary
from scipy.spatial.distance import cdist
from sklearn import metrics

NUMBERS = ["x1", "x2"]
TABLES = ["--train", "train.csv", "--test", "test.csv"]
PLAIN = [*TABLES, "--columns", ",".join(NUMBERS), "--scale", "none"]
TRAIN, TEST = (pd.read_csv(interface.HERE / f"{name}.csv") for name in ("train", "test"))
GRADES = {"good", "caution", "poor"}


@pytest.fixture(autouse=True)
def tables(in_scratch_folder):
    interface.lay_out_tables()


def weigh(*flags):
    result = summary("kmm", *PLAIN, *flags, "--out", "w.csv")
    return result, pd.read_csv("w.csv").weight.to_numpy()


def gram(sigmas):
    rows = pd.concat([TRAIN, TEST])[NUMBERS]
    return sum(np.exp(-cdist(rows, rows, "sqeuclidean") / (2 * s**2)) for s in sigmas)


def mmd2(sigmas, weights):
    contrast = np.r_[weights / weights.sum(), np.full(len(TEST), -1 / len(TEST))]
    return pytest.approx(contrast @ gram(sigmas) @ contrast, abs=1e-5)


def check_columns(result, weights):
    assert sorted(column["name"] for column in result["columns"]) == NUMBERS
    for column in result["columns"]:
        value, train, test = column["value"], TRAIN[column["name"]], TEST[column["name"]]
        means = [train.mean(), test.mean(), np.average(train, weights=weights)]
        assert [value["train"], value["test"], value["weighted"]] == pytest.approx(means, abs=1e-5)
        assert np.sign(value["shift"]) == np.sign(test.mean() - train.mean())
        assert (column["type"], column["shift"]) == ("number", abs(value["shift"]))
        assert value["train_deviation"] == pytest.approx(train.std(), rel=0.01)
        assert column["deviation_ratio"] == pytest.approx(test.std() / train.std(), rel=0.01)


@pytest.mark.parametrize("kernel", ["learned", "gaussian"])
def test_kmm(kernel):
    result, weights = weigh("--kernel", kernel, "--bound", 3)
    assert (result["method"], result["kernel"], result["converged"]) == ("exact", kernel, True)
    assert (result["n_train"], result["n_test"]) == (len(TRAIN), len(TEST))
    assert result["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    described = {
        "min": weights.min(),
        "max": weights.max(),
        "mean": 1,
        "share_at_zero": np.mean(weights < 1e-6),
        "share_at_bound": np.mean(weights > 3 - 1e-6),
    }
    assert {key: result["weights"][key] for key in described} == pytest.approx(described)
    assert result["mmd2_before"] == mmd2(result["sigma"], np.ones(len(TRAIN)))
    assert result["mmd2_after"] == mmd2(result["sigma"], weights)
    assert result["mmd2_rows"] == {"train": len(TRAIN), "test": len(TEST)}
    check_columns(result, weights)


def test_the_solves_of_a_sampled_method():
    result, _ = weigh("--kernel", "gaussian", "--sample-size", 60, "--samples", 5, "--shards", 2)
    solves = result["solves"]
    assert (solves["count"], solves["unconverged"]) == (2 * (5 + solves["extra_samples"]), 0)
    assert 0 < solves["residual"] <= result["settings"]["tol"]
    assert solves["busy_ranks"] == 1 and solves["steps"] > solves["count"]


def test_approximations_report_an_error_that_falls_with_the_landmarks():
    few, many = (weigh("--method", "landmark", "--landmarks", n)[0]["landmarks"] for n in (4, 40))
    assert (few["count"], many["count"]) == (4, 40)
    for key in ("train_coverage", "test_coverage"):
        assert 0 < few[key] < many[key] <= 1
    few, many = (weigh("--compress", "on", "--landmarks", n)[0]["compression"] for n in (4, 40))
    assert many["rms_error"] <= many["max_error"] < few["rms_error"] <= few["max_error"]


def test_mmd():
    result = summary("mmd", *PLAIN, "--sigma", "1,2", "--permutations", 99)
    assert (result["sigma"], result["weighted"], result["approximate"]) == ([1, 2], False, False)
    assert result["mmd2"] == mmd2([1, 2], np.ones(len(TRAIN)))
    k, n, m = gram([1, 2]), len(TRAIN), len(TEST)
    np.fill_diagonal(k, 0)
    within = k[:n, :n].sum() / (n * (n - 1)) + k[n:, n:].sum() / (m * (m - 1))
    assert result["mmd2_unbiased"] == pytest.approx(within - 2 * k[:n, n:].mean(), abs=1e-5)
    permuted = np.array(result["permuted_mmd2"])
    assert len(permuted) == result["permutations"] == 99
    assert result["p_value"] == (1 + np.sum(permuted >= result["mmd2"])) / 100
    assert result["p_resolution"] == 0.01 <= result["p_combined"] < 0.05


def test_mmd_under_weights_and_from_landmarks():
    _, weights = weigh()
    result = summary("mmd", *PLAIN, "--weights", "w.csv")
    assert result["weighted"] and result["mmd2"] == mmd2(result["sigma"], weights)
    check_columns(result, weights)
    rough = summary("mmd", *PLAIN, "--landmarks", 40)
    assert rough["approximate"] and rough["landmarks"] == 40
    assert rough["mmd2"] == pytest.approx(summary("mmd", *PLAIN)["mmd2"], rel=0.05)
    assert 0.9 < min(rough["coverage"].values()) <= 1


def train_and_predict(target, *flags):
    model = ["--target", target, "--columns", "x1,x2,x3,kind", "--steps", 50, "--out", "m.h5"]
    trained = summary("train", *TABLES, *model, *flags)
    scores = summary("predict", "--model", "m.h5", "--data", "test.csv", "--out", "p.csv")
    return trained, scores["metrics"], pd.read_csv("p.csv")


def test_regression():
    trained, scores, table = train_and_predict("y", "--method", "baseline")
    assert trained["method"] == "baseline" and "--method" in trained["why"]
    expected = {
        "mse": metrics.mean_squared_error(TEST.y, table.prediction),
        "rmse": metrics.mean_squared_error(TEST.y, table.prediction) ** 0.5,
        "mae": metrics.mean_absolute_error(TEST.y, table.prediction),
        "r2": metrics.r2_score(TEST.y, table.prediction),
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-5)


def test_classes():
    _, scores, table = train_and_predict("label")
    expected = {
        "accuracy": np.mean(table.prediction == TEST.label),
        "log_loss": metrics.log_loss(TEST.label == "yes", table.p_yes),
        "auc": metrics.roc_auc_score(TEST.label == "yes", table.p_yes),
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "words",
    [
        "kmm --out out.h5",
        "mmd",
        "train --steps 20 --out out.h5",
        "mask --masker random --out out.h5",
    ],
)
def test_the_keys_of_every_command_that_compares_two_tables(words):
    flags = [*interface.PAIR.split(), "--seed", 3, "--report", "r.html"]
    result = summary(*words.split(), *flags, ranks=2)
    assert (result["ranks"], result["settings"]["seed"], result["report"]) == (2, 3, "r.html")
    assert all(isinstance(warning, str) for warning in result["warnings"])
    phases = result["phases"].values()
    assert 0 < sum(phase["seconds"] for phase in phases) <= result["seconds"]
    assert all(sum(p[key] for p in phases) > 0 for key in ("messages", "bytes"))
    assert 1e6 < result["peak_bytes_per_rank"] < 1e10
    verdict = result["verdict"]
    assert verdict["grade"] in GRADES and verdict["headline"] and verdict["blind_spot"]
    assert all(
        c["name"] and c["text"] and c["grade"] in {*GRADES, "note"} for c in verdict["checks"]
    )
    if "--out" in words:
        with h5py.File("out.h5") as file:
            assert file.attrs["seed"] == 3
