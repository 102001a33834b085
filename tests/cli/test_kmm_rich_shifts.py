"""Weights for shifts that a sample cannot show, and the verdict that checks them."""

import numpy as np
import pandas as pd
import pytest
from harness import run, summary
from weights import read_weights

TABLES = ("--train", "train.npy", "--test", "test.npy")
KMM = ("kmm", *TABLES, "--out", "weights.h5")


def write_ripples(rows, seed=0, strength=1.5):
    """A shift in two columns together, which moves neither alone. Returns its weights."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, (3 * rows, 4)).astype("f4")
    log_odds = strength * np.sin(10 * np.pi * x[:, 0]) * np.sin(8 * np.pi * x[:, 1])
    is_test = random.logistic(size=len(x)) < log_odds
    np.save("train.npy", x[~is_test][:rows])
    np.save("test.npy", x[is_test][:rows])
    truth = np.exp(log_odds[~is_test][:rows].astype(float))
    return truth / truth.mean()


def error_of(truth):
    return np.mean((read_weights() - truth) ** 2) / truth.var()


def check_of(result):
    return next(c for c in result["verdict"]["checks"] if c["name"] == "What a model still finds")


def test_more_rows_give_better_weights():
    errors = []
    for rows in 6000, 60000:
        truth = write_ripples(rows)
        result = summary(*KMM)
        errors.append(error_of(truth))
        assert result["shift_left"] < 0.2 and result["verdict"]["grade"] == "good"
        assert "already alike" not in result["verdict"]["headline"]
    assert errors[0] < 0.4 and errors[1] < errors[0] / 2


@pytest.mark.parametrize("method", ["evfkmm", "vfkmm"])
def test_the_sampled_methods_gain_too(method):
    truth = write_ripples(8000)
    run(*KMM)
    whole = error_of(truth)
    run(*KMM, "--method", method)
    assert error_of(truth) < min(1.5 * whole, 0.4)


def test_ranks_and_streaming_leave_the_bits():
    write_ripples(5000)
    assert "grid" in [term["kind"] for term in summary(*KMM)["terms"]]
    alone = read_weights()
    streamed = summary(*KMM, "--memory", "1G", ranks=3)
    assert streamed["scratch_bytes_per_rank"] > 0
    assert read_weights().tobytes() == alone.tobytes()


def test_weights_that_are_held_back_are_not_called_good():
    write_ripples(8000)
    result = summary(*KMM, "--min-ess", 0.98)
    assert result["ess"] >= 0.97 * 8000
    assert result["shift_left"] > 0.4 and check_of(result)["grade"] != "good"


@pytest.mark.parametrize(
    ("power", "low", "high", "grade"),
    [(1, 0, 0.1, "good"), (0.4, 0.2, 0.5, "caution"), (0, 0.9, 1, "poor"), (3, 0.5, 1, "poor")],
)
def test_any_weights_are_judged_by_what_a_model_still_finds(power, low, high, grade):
    pd.DataFrame({"weight": write_ripples(15000) ** power}).to_csv("given.csv", index=False)
    result = summary("mmd", *TABLES, "--weights", "given.csv", "--landmarks", 32)
    assert low <= result["shift_left"] <= high
    assert check_of(result)["grade"] == grade


@pytest.mark.parametrize("seed", range(3))
def test_no_shift_gets_no_rich_terms_and_leaves_none(seed):
    write_ripples(4000, seed, strength=0)
    result = summary(*KMM, "--seed", seed)
    assert not {"grid", "trees", "network"} & {term["kind"] for term in result["terms"]}
    assert result["shift_left"] == 0 and read_weights().std() < 0.1


def test_a_dry_run_covers_a_rich_shift():
    sizes = "--train-rows", 3_000_000, "--test-rows", 3_000_000, "--width", 2
    run("generate", "gaussian", "--out", ".", *sizes)
    dry = "kmm", "--train", "train.h5", "--test", "test.h5", "--dry-run"
    estimate = summary(*dry)["estimate"]
    assert estimate["if_rich"]["seconds"] > estimate["seconds"]
    assert estimate["if_rich"]["bytes_per_rank"] > estimate["bytes_per_rank"]
    assert summary(*dry, "--kernel", "gaussian")["estimate"]["if_rich"] is None


def test_a_model_of_tables_that_lie_apart_suits_new_rows():
    """Half of the test rows are on black squares, which the training table lacks."""
    random = np.random.default_rng(1)
    x = random.integers(0, 30, (40000, 2))
    frame = pd.DataFrame(x.astype(str), columns=["a", "b"]).add_prefix("c_") + "x"
    is_black = (random.random((30, 30)) < 0.5)[x[:, 0], x[:, 1]]
    white = frame[:30000][~is_black[:30000]]
    white[:6000].to_csv("train.csv", index=False)
    white[6000:].to_csv("more.csv", index=False)
    frame[30000:].to_csv("test.csv", index=False)
    tables = "--train", "train.csv", "--test", "test.csv"
    result = summary("kmm", *tables, "--out", "weights.h5", "--save-model", "model.h5")
    assert result["verdict"]["grade"] == "poor" and read_weights().mean() == pytest.approx(1)
    assert any("odds for new rows" in warning for warning in result["warnings"])
    run("predict", "--model", "model.h5", "--data", "more.csv", "--out", "more.h5")
    assert read_weights("more.h5").mean() == pytest.approx(1 - is_black.mean(), rel=0.2)


def test_trees_that_remember_their_rows_leave_the_columns_balanced():
    """Each table has its own days, and a day shows in its weather. No column's mean has moved."""
    random = np.random.default_rng(2)
    for name in "train", "test":
        weather = random.normal(size=(400, 4))
        weather = (weather - weather.mean(0)) / weather.std(0)
        days = random.integers(0, 400, 5000)
        # Days blur into each other only where the last column is high.
        blur = random.exponential(size=(5000, 1))
        rows = weather[days] + 0.12 * blur * random.normal(size=(5000, 4))
        np.save(f"{name}.npy", np.hstack([rows, blur]).astype("f4"))
    result = summary(*KMM)
    assert "trees" in [term["kind"] for term in result["terms"]]
    assert result["learned"]["test_share_left_out"] < 0.05
    train, test = np.load("train.npy"), np.load("test.npy")
    gaps = np.average(train, 0, read_weights()) - test.mean(0)
    assert np.abs(gaps / test.std(0)).max() < 0.05


@pytest.mark.parametrize("seed", range(2))
def test_an_outcome_that_follows_shrunken_odds_keeps_its_interval(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(0, 40, (30000, 2))
    effect = random.normal(size=(40, 40))[codes[:, 0], codes[:, 1]]
    frame = "L" + pd.DataFrame(codes.astype(str), columns=["u", "v"])
    frame["y"] = effect + random.normal(size=len(frame))
    is_test = random.logistic(size=len(frame)) < 0.5 * effect
    frame[~is_test].to_csv("train.csv", index=False)
    frame[is_test].drop(columns="y").to_csv("test.csv", index=False)
    result = summary("kmm", "--train", "train.csv", "--test", "test.csv", "--outcome", "y")
    (found,), truth = result["estimates"], effect[is_test].mean()
    assert found["low"] < truth < found["high"]
    assert abs(found["estimate"] - truth) < 0.06 < 0.15 < truth - found["weighted"]
    assert "Bias left" in [check["name"] for check in result["verdict"]["checks"]]
