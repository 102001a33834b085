"""A row with a count is that many rows, and a row with a design weight is one."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary

PAIR = ["--train", "a.csv", "--test", "b.csv"]


def people(random, rows, tilt):
    age = random.choice(6, rows, p=np.exp(tilt * np.arange(6)) / np.exp(tilt * np.arange(6)).sum())
    sex = np.where(random.random(rows) < 0.5 + tilt / 2, "m", "f")
    frame = pd.DataFrame({"age": age, "sex": sex, "region": random.choice(list("nesw"), rows)})
    return frame.assign(y=(random.random(rows) < 0.1 + 0.1 * age + 0.2 * (sex == "m")) * 1)


def cells(frame):
    return frame.value_counts().sort_index().rename("n").reset_index()


def weigh(a, b, *flags, **options):
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    found = summary("kmm", *PAIR, "--outcome", "y", "--out", "w.csv", *flags, **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip").weight.to_numpy()


@pytest.mark.parametrize(
    ("tilt", "flags"),
    [(0.35, []), (0, []), (0.6, ["--min-ess", 0.7]), (0.35, ["--balance", "means"])],
)
def test_cells_with_counts_give_the_results_of_their_rows(tilt, flags):
    random = np.random.default_rng(3)
    a, b = people(random, 3000, 0), people(random, 5000, tilt).drop(columns="y")
    expected, of_rows = weigh(a, b, *flags, "--cluster", "none")
    counted = cells(a)
    counts = [*flags, "--train-counts", "n", "--test-counts", "n"]
    found, weights = weigh(counted, cells(b), *counts)
    assert np.array_equal(weights, weigh(counted, cells(b), *counts, ranks=3)[1])
    assert found["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2 / counted.n).sum())
    assert found["ess"] == pytest.approx(expected["ess"], rel=0.03)
    assert found["learned"]["n_eff"] == pytest.approx(expected["learned"]["n_eff"], rel=0.05)
    summed = a.assign(w=of_rows).groupby(list(a)).w.sum().to_numpy()
    assert np.abs(weights / weights.sum() - summed / summed.sum()).sum() < 0.04
    for key in ("grade", "headline"):
        assert found["verdict"][key] == expected["verdict"][key]
    (mean,), (of_rows,) = found["estimates"], expected["estimates"]
    assert mean["estimate"] == pytest.approx(of_rows["estimate"], abs=0.3 * of_rows["se"])


def test_cells_are_learned_from_as_richly_as_their_rows():
    random = np.random.default_rng(0)
    grid = pd.DataFrame(np.indices((8, 6, 5)).reshape(3, -1).T, columns=list("abc"))
    odds = np.exp((grid.a > 3) ^ (grid.b > 2) ^ (grid.c > 1), dtype=float)
    a = grid.assign(y=odds, n=random.poisson(60, len(grid)))
    b = grid.assign(n=random.poisson(30 * odds))
    counts = ["--train-counts", "n", "--test-counts", "n"]
    found, weights = weigh(a, b, *counts, "--save-model", "m.h5", "--report", "r.html")
    factors = weights / (a.n / a.n.mean())
    assert np.mean((factors - odds / odds.mean()) ** 2) < 0.1 * np.var(odds / odds.mean())
    assert found["verdict"]["grade"] == "good" and found["shift_left"] < 0.2
    assert np.array_equal(weights, weigh(a, b, *counts, "--memory", "1G", ranks=2)[1])
    run("predict", "--model", "m.h5", "--data", "a.csv", "--out", "p.csv")
    assert pd.read_csv("p.csv").weight.to_numpy() == pytest.approx(factors, rel=1e-3)


def test_counted_rows_that_are_no_cells_are_not_learned_by_heart():
    random = np.random.default_rng(0)
    a, b = (pd.DataFrame(random.normal(size=(n, 3))).add_prefix("x") for n in (2000, 300))
    found, _ = weigh(a.assign(y=a.x0), b.assign(n=100), "--test-counts", "n")
    assert not {"trees", "grid", "network"} & {term["kind"] for term in found["terms"]}


def census():
    random = np.random.default_rng(0)
    a = pd.DataFrame({"sex": random.choice(["f", "m"], 1000, p=[0.75, 0.25])})
    a["age"] = random.choice(["young", "mid", "old"], 1000, p=[0.6, 0.3, 0.1])
    a["y"] = 2.0 * (a.age == "old") + (a.sex == "m") + random.normal(size=1000)
    ages = (("young", 1500), ("mid", 1750), ("old", 1750))
    return a, pd.DataFrame([(s, *age) for s in "fm" for age in ages], columns=["sex", "age", "n"])


def test_six_cells_of_a_census_are_evidence_only_as_counts():
    found, _ = weigh(*census(), "--test-counts", "n")
    (mean,) = found["estimates"]
    assert mean["low"] < 1.2 < mean["high"] and mean["estimate"] == pytest.approx(1.2, abs=0.1)
    assert found["inputs"]["test"]["weights"]["counted_rows"] == 10000
    assert found["verdict"]["grade"] == "good" and not found["warnings"]
    found, _ = weigh(*census(), "--test-weights", "n")
    assert found["inputs"]["test"]["weights"]["counted_rows"] is None
    assert "give --test-counts" in found["warnings"][0] and found["verdict"]["grade"] != "good"


def test_only_the_ratios_of_design_weights_matter_even_if_they_are_whole():
    a, b = census()
    a["w"] = 1 + a.index % 5
    flags = ["--test-counts", "n", "--train-weights", "w", "--kernel", "gaussian"]
    found, whole = weigh(a, b, *flags)
    assert np.array_equal(whole, weigh(a.assign(w=a.w / 8), b, *flags)[1])
    assert "give --train-counts" in found["warnings"][0]


def test_clusters_of_counted_rows_have_the_design_effect_of_their_units():
    random = np.random.default_rng(1)
    school = np.repeat(np.arange(100), 20)
    x = (random.normal(size=100)[school] + random.normal(size=2000) > 0) * 1
    a, b = pd.DataFrame({"school": school, "x": x, "y": x}), pd.DataFrame({"x": x[:500]})
    expected = weigh(a, b, "--cluster", "school")[0]["clusters"]["train"]
    found = weigh(cells(a), b, "--cluster", "school", "--train-counts", "n")[0]["clusters"]["train"]
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("count", "flags", "message"),
    [
        (-1, [], "b.csv, column 'n': the count in row 5 is negative"),
        (np.nan, [], "the count in row 5 is missing"),
        (2.5, [], "row 5 of b.csv is 2.5, which is no whole number; shares and a survey's weights"),
        (1e17, [], "more than can be counted"),
        (3, ["--test-weights", "n"], "both weigh the same rows"),
        (3, ["--permutations", 99], "--test-counts cannot go with --permutations"),
    ],
)
def test_bad_counts_get_one_message(count, flags, message):
    a, b = census()
    a.drop(columns="y").to_csv("a.csv", index=False)
    b.assign(n=b.n.astype(float).mask(b.index == 4, count)).to_csv("b.csv", index=False)
    assert message in refusal("mmd", *PAIR, "--test-counts", "n", *flags, ranks=2)
