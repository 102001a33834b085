"""Codes for missing cells, slips, and the same value stored to two precisions."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from messy import PAIR, clean_pair, fill_values, nmse, weigh, write

FROM_NEW = ["--model", "m.h5", "--data", "new.csv", "--out", "p.csv"]
QUICK = ["--target", "y", "--out", "m.h5", "--epochs", 10]


@pytest.fixture
def random():
    return np.random.default_rng(5)


def some(random, table, share):
    return random.random(len(table)) < share


def test_fill_values_give_the_weights_of_blank_cells_on_any_ranks(random):
    train, test = clean_pair(random)
    first, coded, far = train.index == 7, some(random, train, 0.03), test.index == 1200
    blank, _ = weigh(
        train.assign(x=train.x.mask(first), z=train.z.mask(coded)), test.assign(x=test.x.mask(far))
    )
    train = train.assign(x=train.x.mask(first, 1e20), z=train.z.mask(coded, -9999))
    test = test.assign(x=test.x.mask(far, -1.7976931348623157e308))
    for ranks in (1, 3):
        weights, result = weigh(train, test, ranks=ranks)
        np.testing.assert_array_equal(weights, blank)
    assert fill_values(result) == {"x": [-1.7976931348623157e308, 1e20], "z": [-9999]}
    assert result["verdict"]["grade"] == "good"
    assert result["estimates"][0]["estimate"] == pytest.approx(11.2, abs=0.2)
    assert nmse(weights[~first], train.x[~first]) < 0.1
    _, kept = weigh(train, test, "--not-na=-9999")
    assert set(fill_values(kept)) == {"x"}


def test_a_code_in_one_table_is_the_blank_of_the_other(random):
    train, test = clean_pair(random)
    for table, code in ((train, 9), (test, np.nan)):
        table["answer"] = np.where(some(random, table, 0.3), code, random.integers(1, 6, 1500))
    for table, code in ((train, np.nan), (test, -1)):
        table["income"] = np.where(some(random, table, 0.1), code, random.gamma(2, 2e4, 1500))
    for table, code in ((train, "9999-12-31"), (test, None)):
        days = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, 1500), "D")
        table["ends"] = np.where(some(random, table, 0.3), code, days.strftime("%Y-%m-%d"))
    weights, result = weigh(train, test)
    assert set(fill_values(result)) == {"answer", "income", "ends"}
    assert result["verdict"]["grade"] == "good" and nmse(weights, train.x) < 0.05


@pytest.mark.parametrize(("code", "other"), [(88, np.nan), (999, 9999)])
def test_a_code_that_both_tables_hold_is_not_mixed_up_with_another(random, code, other):
    train, test = clean_pair(random)
    for table, shares in ((train, [0.7, 0.05, 0.25]), (test, [0.7, 0.25, 0.05])):
        kind = random.choice(3, 1500, p=shares)
        table["days"] = np.choose(kind, [random.integers(1, 8, 1500), code, other])
    weights, _ = weigh(train, test)
    assert np.average(train.days == code, weights=weights) == pytest.approx(0.25, abs=0.04)


def test_a_common_value_of_a_broken_sensor_does_not_set_the_scale(random):
    train, test = clean_pair(random)
    for table in (train, test):
        table["x"] = table.x.mask(some(random, table, 0.3), 6553.5)
    weights, result = weigh(train, test)
    assert fill_values(result) == {"x": [6553.5]}
    assert nmse(weights[train.x < 99], train.x[train.x < 99]) < 0.05


def test_one_wild_cell_hides_nothing_from_mmd_or_the_gaussian_kernel(random):
    train, test = clean_pair(random, 600)
    write(train, test)
    clean = summary("mmd", *PAIR, "--target", "y")["mmd2"]
    train.loc[3, "x"], train.loc[4:13, "x"] = 9.96921e36, 12345.0
    weights, _ = weigh(train, test, "--kernel", "gaussian")
    assert summary("mmd", *PAIR, "--target", "y")["mmd2"] > 0.4 * clean
    assert np.average(train.x[14:], weights=weights[14:]) > 0.4


def test_a_model_takes_codes_as_missing_also_in_new_rows(random):
    train, test = clean_pair(random)
    coded = some(random, train, 0.03)
    write(train.assign(x=train.x.mask(coded, -9999)), test)
    run("train", *PAIR, *QUICK)
    new = test.copy()
    new.loc[:1, "x"], new.loc[2, "x"], new.loc[3, "z"] = -9999, np.nan, 1e20
    new.loc[4:7] = new.loc[:3].assign(x=[np.nan] * 3 + [new.x[3]], z=[*new.z[:3], np.nan]).values
    new.to_csv("new.csv", index=False)
    result = summary("predict", *FROM_NEW)
    predicted = pd.read_csv("p.csv").prediction.to_numpy()
    np.testing.assert_allclose(predicted[:4], predicted[4:8], rtol=1e-5)
    assert np.mean((predicted - test.y)[8:] ** 2) < 0.25 * test.y.var()
    assert result["unknown_cells"] == {"z": 1}
    test.assign(z=test.z.mask(test.index % 5 == 0, -9)).to_csv("new.csv", index=False)
    assert "'z' holds values such as -9" in run("predict", *FROM_NEW, ranks=2).stderr


@pytest.mark.parametrize(
    ("code", "share", "body"),
    [
        (-9999, 0.02, None),
        (1e20, 0.0, None),
        (99, 0.05, (1, 6)),
        (9, 0.05, (1, 6)),
        (255, 0.3, None),
    ],
)
def test_a_coded_outcome_is_refused_with_both_ways_out(random, code, share, body):
    train, test = clean_pair(random)
    if body:
        train["y"] = random.integers(*body, len(train))
    coded = some(random, train, share) | (train.index == 11)
    train["y"] = train.y.mask(coded, code)
    write(train, test)
    message = refusal("kmm", *PAIR, "--outcome", "y", ranks=2)
    assert f"--na={code:g}" in message and f"--not-na={code:g}" in message
    assert f"in {coded.sum()} cell" in message and f"row {np.argmax(coded) + 1}," in message
    for flag, values in (("--na", train.y.mask(coded)), ("--not-na", train.y)):
        _, result = weigh(train, test, f"{flag}={code:g}")
        assert result["estimates"][0]["unweighted"] == pytest.approx(values.mean())


def test_a_coded_target_is_refused(random):
    train, test = clean_pair(random, 300)
    for labels in (train.y, (train.y > 10) * 1):
        write(train.assign(y=labels.mask(some(random, train, 0.03), -9999)), test)
        assert "the target 'y' holds -9999" in refusal("train", *PAIR, *QUICK)


def test_a_margin_is_met_by_the_values_and_not_the_codes(random):
    ages = random.integers(18, 81, 1000)
    coded = random.random(1000) < 0.05
    pd.DataFrame({"age": np.where(coded, 99, ages)}).to_csv("a.csv", index=False)
    pd.DataFrame({"column": ["age"], "level": "", "value": 45}).to_csv("m.csv", index=False)
    run("kmm", "--train", "a.csv", "--margins", "m.csv", "--out", "w.csv")
    weights = pd.read_csv("w.csv").weight
    assert np.average(ages[~coded], weights=weights[~coded]) == pytest.approx(45, abs=1e-3)


def test_precision_is_no_shift(random):
    train, test = clean_pair(random)
    for table, move in ((train, 0), (test, 1e-4)):
        table["tenths"] = random.choice([0.1, 0.2, 0.3], len(table)) + move
        table["logs"] = np.log(random.integers(1, 6, len(table))) + move / 3
        table["thirds"] = (random.integers(0, 4, len(table)) / 3).round(2 if move else 12)
        table["height"] = random.normal(170, 9, len(table)).round(0 if move else 6)
    train["z"] = train.z.astype("f4").astype("f8")
    weights, result = weigh(train, test, ranks=2)
    assert result["verdict"]["grade"] == "good" and nmse(weights, train.x) < 0.03
    shifted = summary("mmd", *PAIR, "--drop", "x,y", "--permutations", 99)
    assert shifted["verdict"]["grade"] == "good"


def test_a_real_move_of_a_few_values_is_a_shift(random):
    train, test = clean_pair(random, 400)
    train["price"], test["price"] = random.choice([1, 2, 3], 400), random.choice([1.2, 2.2], 400)
    assert weigh(train, test)[1]["verdict"]["grade"] == "poor"


@pytest.mark.parametrize("small", [[0.001, 0.002], [0.1, 0.25]])
def test_small_doses_are_not_rounded_to_none(random, small):
    train, test = clean_pair(random, 600)
    train["dose"], test["dose"] = (random.choice([0, 5, 10, *more], 600) for more in (small, []))
    weights, _ = weigh(train, test)
    assert np.average(train.dose.isin(small), weights=weights) < 0.05
