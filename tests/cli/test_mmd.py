import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import command_line, refusal, run, stop_at_step, summary
from scipy.spatial.distance import cdist

PAIR = ["mmd", "--train", "train.h5", "--test", "test.h5"]
CSV_PAIR = ["mmd", "--train", "train.csv", "--test", "test.csv"]


def write(**arrays):
    for name, values in arrays.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file["weights" if name == "weights" else "data"] = values


def write_normal(n, m, width=4, shift=0.2):
    random = np.random.default_rng(n)
    x, y = random.normal(size=(n, width)), random.normal(shift, size=(m, width))
    write(train=x, test=y)
    return x, y


def reference(x, y, sigmas, weights=None):
    def mean(a, b, u, v, diagonal=True):
        distances, pairs = cdist(a, b, "sqeuclidean"), np.outer(u, v)
        if not diagonal:
            np.fill_diagonal(pairs, 0)
        return sum(np.average(np.exp(-distances / (2 * s * s)), weights=pairs) for s in sigmas)

    u, v = np.ones(len(x)) if weights is None else weights, np.ones(len(y))
    return [mean(x, x, u, u, d) + mean(y, y, v, v, d) - 2 * mean(x, y, u, v) for d in (True, False)]


def estimates(result):
    return [result["mmd2"], result["mmd2_unbiased"]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_weighted_mixture_matches_float64(ranks):
    x, y = write_normal(500, 331)
    weights = np.exp(0.2 * x.sum(axis=1))
    write(weights=weights)
    options = ["--scale", "none", "--sigma", "1,2,5", "--weights", "weights.h5"]
    result = summary(*PAIR, *options, ranks=ranks)
    assert estimates(result) == pytest.approx(reference(x, y, [1, 2, 5], weights), abs=1e-6)
    assert result["weighted"] and not result["approximate"]


def test_heavy_tails_match_float64():
    x, y = np.random.default_rng(0).standard_cauchy((2, 600, 5)) ** 3 + 1e4
    pooled = np.vstack([x, y])
    x, y = ((side - pooled.mean(axis=0)) / pooled.std(axis=0) for side in (x, y))
    write(train=x + 1e4, test=y + 1e4)
    result = summary(*PAIR, "--sigma", 0.01, "--scale", "none", "--keep", "0,1,2,3,4")
    assert estimates(result) == pytest.approx(reference(x, y, [0.01]), abs=1e-6)


@pytest.mark.parametrize("options", [[], ["--landmarks", 20]])
def test_the_same_table_twice_gives_zero(options):
    write_normal(300, 2)
    result = summary(*PAIR[:4], "train.h5", "--permutations", 19, *options)
    assert (result["mmd2"], result["p_value"]) == (0, 1)


@pytest.mark.parametrize("options", [[], ["--landmarks", 50]])
def test_permutations_do_not_depend_on_the_ranks(options):
    write_normal(400, 2, shift=3)
    one, many = (summary(*PAIR, "--permutations", 299, *options, ranks=n) for n in (1, 3))
    assert many["permuted_mmd2"] == pytest.approx(one["permuted_mmd2"], rel=1e-4)
    assert one["p_value"] == many["p_value"] and one["p_resolution"] == 1 / 300


def test_landmarks_approach_the_exact_test_from_below():
    write_normal(1500, 1000, shift=0.05)
    exact, close, rough = (
        summary(*PAIR, "--permutations", 299, *options)
        for options in ([], ["--landmarks", 200], ["--landmarks", 3])
    )
    assert rough["mmd2"] < close["mmd2"] <= exact["mmd2"] + 1e-7
    assert estimates(close) == pytest.approx(estimates(exact), abs=0.02 * exact["mmd2"])
    assert close["permuted_mmd2"] == pytest.approx(exact["permuted_mmd2"], rel=0.05)
    assert close["approximate"] and not close["warnings"]
    assert "raise --landmarks" in rough["warnings"][0]
    assert "Approximate MMD²" in run(*PAIR, "--landmarks", 200).stdout


def test_landmarks_take_weights():
    x, _ = write_normal(800, 700)
    write(weights=np.exp(-0.2 * x.sum(axis=1)))
    exact = summary(*PAIR, "--weights", "weights.h5")
    close = summary(*PAIR, "--weights", "weights.h5", "--landmarks", 200)
    assert estimates(close) == pytest.approx(estimates(exact), rel=0.005)


def test_columns_are_ranked_and_described_in_their_own_units():
    random = np.random.default_rng(0)

    def table(rows, income, gaps, cities):
        return pd.DataFrame(
            {
                "steady": 7.5,
                "age": pd.Series(random.normal(40, 10, rows)).mask(random.random(rows) < gaps),
                "city": random.choice(["Oslo", "Lima", "Pune", None], rows, p=cities),
                "income": random.normal(1e9 + income, 100, rows),
            }
        )

    train, test = (
        table(900, 0, 0.1, [0.3, 0.3, 0.3, 0.1]),
        table(700, 300, 0.6, [0.2, 0.5, 0.2, 0.1]),
    )
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    weights = random.random(900)
    write(weights=weights)
    columns = summary(*CSV_PAIR, "--weights", "weights.h5", ranks=2)["columns"]
    assert [column["name"] for column in columns] == ["income", "age", "city", "steady"]
    income, age, city, steady = columns
    assert city["value"]["level"] == "Lima" and steady["shift"] == steady["weighted_shift"] == 0

    def is_lima(frame):
        return (frame.city == "Lima").astype(float).mask(frame.city.isna())

    for part, a, b in [
        (income["value"], train.income, test.income),
        (age["value"], train.age, test.age),
        (age["missing"], train.age.isna(), test.age.isna()),
        (city["value"], is_lima(train), is_lima(test)),
    ]:
        weighted = np.average(a.dropna(), weights=weights[a.notna()])
        deviation = np.sqrt((a.var(ddof=0) + b.var(ddof=0)) / 2)
        found = [part[key] for key in ("train", "weighted", "test", "test_deviation")]
        expected = [a.mean(), weighted, b.mean(), b.std(ddof=0)]
        assert found == pytest.approx(expected, abs=1e-5 * deviation)
        assert part["weighted_shift"] == pytest.approx((b.mean() - weighted) / deviation, abs=1e-5)
    text = run(*CSV_PAIR).stdout
    assert "city=Lima" in text and f"{test.age.isna().mean():.1%}" in text


def test_a_column_that_vanishes_has_no_test_mean():
    pd.DataFrame({"a": [1, 2, 4], "b": [3, 5, 6]}).to_csv("train.csv", index=False)
    pd.DataFrame({"a": [1, 2, 3], "b": None}).to_csv("test.csv", index=False)
    first = summary(*CSV_PAIR)["columns"][0]
    assert (first["name"], first["value"]["test"], first["missing"]["test"]) == ("b", None, 1)


def test_bad_input_is_refused():
    write_normal(10, 1)
    write(weights=np.ones(9))
    assert "test.h5 has one row" in refusal(*PAIR, ranks=2)
    same = [*PAIR[:4], "train.h5", "--weights", "weights.h5"]
    assert "weights.h5" in refusal(*same)
    assert "p-value meaningless" in refusal(*same, "--permutations", 9)


def test_a_long_run_suggests_landmarks():
    write_normal(100000, 100000, width=1)
    command = command_line(*PAIR, "--permutations", 99999)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        first_line = process.stderr.readline()
        process.kill()
    assert "--landmarks" in first_line


@pytest.mark.parametrize("options", [[], ["--landmarks", 300]])
def test_a_stopped_run_resumes_on_other_ranks(options):
    write_normal(1500, 1500, shift=0.03)
    arguments = [*PAIR, "--permutations", 2100, *options]
    saving = [*arguments, "--checkpoint", "state.h5"]
    stop_at_step(5, *saving)
    assert "another job" in refusal(*saving, "--seed", 1)
    resumed, whole = summary(*saving, ranks=2), summary(*arguments)
    assert resumed["resumed"] and not Path("state.h5").exists()
    assert resumed["mmd2"] == pytest.approx(whole["mmd2"], abs=1e-7)
    assert resumed["permuted_mmd2"] == pytest.approx(whole["permuted_mmd2"], abs=1e-7)
    assert len(whole["permuted_mmd2"]) == 2000
