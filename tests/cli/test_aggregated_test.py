import numpy as np
import pandas as pd
import pytest
from harness import refusal, stop_at_step, summary
from scipy.special import expit

COMMAND = ["mmd", "--train", "train.csv", "--test", "test.csv", "--permutations", 199]


def write(train, test):
    pd.DataFrame(train).to_csv("train.csv", index=False)
    pd.DataFrame(test).to_csv("test.csv", index=False)


def write_split(log_odds, rows=1000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 20))).add_prefix("x")
    frame["code"] = random.choice([f"L{i}" for i in range(30)], rows)
    frame.loc[random.random(rows) < 0.2, "x5"] = np.nan
    is_test = random.random(rows) < expit(np.asarray(log_odds(frame), float))
    write(frame[~is_test], frame[is_test])


def column_p(result):
    return {column["name"]: column["p_value"] for column in result["columns"]}


@pytest.mark.parametrize(
    ("log_odds", "columns"),
    [
        (lambda f: 0.45 * (np.minimum(f.x3**2, 4) - 1), ["x3"]),
        (lambda f: np.sin(3 * f.x1), ["x1"]),
        (lambda f: 1.2 * f.x5.isna() - 0.2, ["x5"]),
        (lambda f: (f.code > "L22") - 0.5, ["code"]),
        (lambda f: 1.5 * np.tanh(f.x7) * np.tanh(f.x15), []),
        (lambda f: 0.5 * np.sign(f.x2 * f.x9 * f.x17), []),
    ],
    ids=["spread", "waves", "missing", "levels", "pair", "triple"],
)
def test_finds_and_places_a_shift_in_a_few_columns(log_odds, columns):
    write_split(log_odds)
    result = summary(*COMMAND)
    assert result["p_combined"] <= 0.01
    assert [name for name, p in column_p(result).items() if p <= 0.02] == columns


def test_p_values_are_uniform_without_a_shift():
    """The mean of 40 uniform values is within 0.14 of a half, all but 3 times in 1,000."""
    found = []
    for seed in range(40):
        write_split(lambda f: 0 * f.x0 - 1, 120, seed)
        result = summary(*COMMAND[:-1], 39, "--seed", seed)
        found.append([result["p_combined"], min(column_p(result).values())])
    assert np.mean(found, axis=0) == pytest.approx([0.5, 0.5], abs=0.14)


@pytest.mark.parametrize("options", [[], ["--landmarks", 64]])
def test_ranks_vectors_and_stops_change_nothing(options):
    write_split(lambda f: 0.12 * f.x0, 1500)
    command = [*COMMAND[:-1], 600, *options]
    whole = summary(*command)
    assert 0.01 < whole["p_combined"] < 0.99
    command += ["--checkpoint", "c.h5"]
    for step in (12, 4):
        stop_at_step(step, *command)
    resumed = summary(*command, ranks=3, env={"MMD_DIST_ISA": "portable"})
    assert resumed["p_combined"] == whole["p_combined"]
    assert column_p(resumed) == column_p(whole)


@pytest.mark.parametrize("digits", ["%.17g", "%.9g"])
def test_rounding_to_float32_is_no_shift(digits):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"rate": random.choice([0.1, 0.2, 1 / 3], 500), "fixed": 0.1})
    frame["time"] = 1.7e9 + 3601 * random.integers(0, 5, 500)
    frame["rare"] = np.where(random.random(500) < 0.03, 0.7, 0.3)
    frame.to_csv("train.csv", index=False)
    frame.astype("f4").astype("f8").to_csv("test.csv", index=False, float_format=digits)
    result = summary(*COMMAND)
    assert min(result["p_value"], result["p_combined"], *column_p(result).values()) > 0.9


@pytest.mark.parametrize("sentinel", [-9999, 999999999, 1e30])
def test_a_sentinel_hides_no_shift(sentinel):
    random = np.random.default_rng(0)
    x = [np.where(np.arange(600) < 90, sentinel, random.normal(m, 10, 600)) for m in (50, 55)]
    write(*({"x": values, "y": random.normal(size=600)} for values in x))
    result = summary(*COMMAND)
    assert result["p_combined"] == column_p(result)["x"] == 0.005
    assert column_p(result)["y"] > 0.05


def test_tiny_and_constant_tables_give_no_evidence():
    write({"x": [1, 1], "t": ["a", "a"], "e": [None] * 2}, {"x": [1] * 3, "t": "a", "e": None})
    for permutations in (1, 199):
        assert summary(*COMMAND[:-1], permutations, ranks=3)["p_combined"] == 1


def test_large_tables_take_linear_time_unless_told_otherwise():
    random = np.random.default_rng(0)
    np.save("train.npy", random.normal(size=(50001, 2)))
    np.save("test.npy", random.normal(size=(50000, 2)) * [1, 1.03])
    command = ["mmd", "--train", "train.npy", "--test", "test.npy", "--permutations", 39]
    result = summary(*command)
    assert result["approximate"]
    assert result["p_combined"] == 0.025
    assert "--exact" in refusal(*command, "--exact", "--landmarks", 10)
