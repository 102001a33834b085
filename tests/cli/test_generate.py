from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from scipy import stats


def read(path, name="data"):
    with h5py.File(path) as file:
        return file[name][...].astype(np.float64)


def test_gaussian_weights_are_the_density_ratio():
    sizes = ["--train-rows", 50000, "--test-rows", 40001, "--width", 7]
    made = summary("generate", "gaussian", "--out", "a/b", *sizes)
    train, test = read(made["train"]), read(made["test"])
    weights = read(made["truth"], "weights")
    assert (train.shape, test.shape) == ((50000, 7), (40001, 7))
    mean = np.array([4, 3, 2, 1, 0, 0, 0]) / np.sqrt(30)
    in_test = stats.norm(mean, np.where(mean > 0, 0.8, 1))
    assert stats.kstest(train.ravel(), "norm").pvalue > 0.001
    assert stats.kstest(in_test.cdf(test).ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(np.c_[train[:40001], test].T) - np.eye(14)).max() < 0.02
    ratio = np.prod(in_test.pdf(train) / stats.norm.pdf(train), axis=1)
    np.testing.assert_allclose(weights, ratio, rtol=1e-12)
    assert weights.sum() ** 2 / (weights @ weights) == pytest.approx(made["expected_ess"], rel=0.03)


def test_weighting_helps_a_linear_model_of_the_target():
    run("generate", "gaussian", "--out", ".", "--with-target", "--format", "csv", "--width", 3)
    train, test = (pd.read_csv(f"{name}.csv").assign(one=1) for name in ("train", "test"))

    def test_error(weights):
        scaled = train.mul(np.sqrt(weights), axis=0)
        slopes = np.linalg.lstsq(scaled.drop(columns="y"), scaled.y, rcond=None)[0]
        return np.mean((test.drop(columns="y") @ slopes - test.y) ** 2)

    assert test_error(pd.read_csv("truth.csv").weight) < 0.4 * test_error(1)


def test_missingness_follows_the_paper():
    made = summary("generate", "missingness", "--out", ".")
    train, test, golden = read("train.h5"), read("test.h5"), read("truth.h5", "prediction")
    assert np.std(train[:, 0] - train[:, 2] / 3) == pytest.approx(0.1, rel=0.05)
    before = pd.Series(train[:, 0], index=train[:, 1]).groupby(level=0).first()[test[:, 1]].values
    is_lost, is_moved = (before >= -3.5) & (before <= 0), (before > 0) & (before <= 3.5)
    assert np.mean(np.isnan(test[:, 0]) == is_lost) > 0.999
    assert np.nanmedian((before - test[:, 0])[is_moved]) == pytest.approx(1, abs=0.01)
    assert np.mean((before == test[:, 0]) == ~(is_lost | is_moved)) > 0.999
    assert made["golden_mse"] == pytest.approx(np.mean((golden - test[:, 2]) ** 2))
    assert made["golden_mse"] == pytest.approx(0.18, abs=0.02)


@pytest.mark.parametrize("kind, ending", [("gaussian", "h5"), ("missingness", "csv")])
def test_the_files_depend_on_the_seed_and_not_on_the_ranks(kind, ending):
    def files(ranks, seed):
        sizes = ["--train-rows", 3001, "--test-rows", 2, "--width", 100, "--seed", seed]
        run("generate", kind, "--out", "o", "--format", ending, *sizes, ranks=ranks)
        return [path.read_bytes() for path in sorted(Path("o").iterdir())]

    first = files(1, 0)
    assert len(first) == 3 and files(3, 0) == first
    assert all(a != b for a, b in zip(files(1, 1), first, strict=True))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["gaussian", "--out", "file/o"], "cannot make the folder file"),
        (["missingness", "--out", "o", "--shift", 2], "gaussian data only"),
        (["missingness", "--out", "o", "--width", 1], "raise --width"),
    ],
)
def test_bad_usage_writes_nothing(arguments, cause):
    Path("file").touch()
    assert cause in refusal("generate", *arguments)
    assert list(Path().iterdir()) == [Path("file")]
