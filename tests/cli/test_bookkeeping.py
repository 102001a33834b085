"""Ids, times and labels, and columns that are constant or empty in one table."""

import numpy as np
import pandas as pd
import pytest
from harness import run, summary
from messy import PAIR, clean_pair, left_out, nmse, weigh, write
from pages import read_page

ROWS = 1000


@pytest.fixture
def random():
    return np.random.default_rng(6)


def add(train, test, **columns):
    """Each column has the training rows' cells and then the test rows'."""
    both = pd.DataFrame(columns)
    first, second = both[:ROWS], both[ROWS:].reset_index(drop=True)
    return train.join(first), test.join(second)


def test_bookkeeping_changes_no_weight(random):
    train, test = clean_pair(random, ROWS)
    clean, _ = weigh(train, test)
    count = np.arange(2 * ROWS)
    hours = pd.date_range("2024", periods=2 * ROWS, freq="60min")
    seconds = 1.7e9 + np.cumsum(random.exponential(500, 2 * ROWS))
    columns = {
        "n": count,
        "restarts": count % ROWS,
        "shuffled": np.r_[random.permutation(ROWS), ROWS + random.permutation(ROWS)],
        "with_gaps": np.cumsum(random.integers(1, 9, 2 * ROWS)),
        "customerID": random.integers(10**9, 10**10, 2 * ROWS),
        "token": [random.bytes(8).hex() for _ in count],
        "when": hours,
        "unsorted": np.r_[random.permutation(hours[:ROWS]), random.permutation(hours[ROWS:])],
        "overlapping": np.r_[hours[:ROWS], hours[ROWS // 2 : -ROWS // 2]],
        "compact": hours.strftime("%Y%m%dT%H%M%S"),
        "ymd": hours.strftime("%Y%m%d").astype(int),
        "t": seconds,
        "elapsed": count * 0.25,
        "year": 2019 + count // 500,
        "split": np.repeat(["train", "test"], ROWS),
        "is_test": np.repeat([0, 1], ROWS),
        "file": [f"part-{i // 40}.csv" for i in count],
        "subset": np.r_[random.choice(["fit", "check"], ROWS), ["use"] * ROWS],
        "from_the_start": np.r_[hours[:ROWS], hours[:ROWS]],
    }
    for ranks in (1, 3):
        weights, result = weigh(*add(train, test, **columns), ranks=ranks)
        assert list(left_out(result)) == list(columns)
        np.testing.assert_array_equal(weights, clean)
    assert result["verdict"]["grade"] == "good" and "--keep" in result["warnings"][0]
    _, kept = weigh(*add(train, test, **columns), "--keep", "split", code=3)
    assert "split" not in left_out(kept)


def test_measurements_stay_however_they_lie(random):
    train, test = clean_pair(random, ROWS)
    apart = np.repeat([0, 1], ROWS)
    born = pd.Timestamp("1950") + pd.to_timedelta(random.integers(0, 3000, 2 * ROWS), "D")
    columns = {
        "heat": random.normal(size=2 * ROWS) + 12 * apart,
        "sorted_income": np.sort(random.lognormal(12, 1, 2 * ROWS).round()),
        "sorted_age": np.sort(random.integers(18, 80, 2 * ROWS)),
        "sorted_north": np.sort(random.uniform(0, 2, 2 * ROWS)),
        "birth_date": born + pd.to_timedelta(4000 * apart, "D"),
        "joined": born + pd.to_timedelta(300 * apart, "D"),
        "air_time": random.integers(20, 90, 2 * ROWS) + 100 * apart,
        "visits_per_year": random.integers(0, 5, 2 * ROWS) + 9 * apart,
        "revenue": random.normal(1.5e9, 1e6, 2 * ROWS).round() + 2e7 * apart,
        "sex": np.where(apart, "male", "female"),
        "model_year": random.integers(2005, 2012, 2 * ROWS) + 9 * apart,
        "rank": random.permutation(2 * ROWS),
        "covered": pd.Timestamp("2020")
        + pd.to_timedelta(np.r_[:ROWS, np.r_[:ROWS] // 4 + 700], "D"),
        "sorted_pay": np.sort(random.integers(10**4, 9 * 10**4, (2, ROWS))).ravel(),
        "store_id": random.integers(0, 30, 2 * ROWS),
    }
    _, result = weigh(*add(train, test, **columns), code=3)
    assert left_out(result) == {} and result["verdict"]["grade"] == "poor"


def test_a_model_is_the_same_with_bookkeeping_and_needs_none_of_it(random):
    train, test = clean_pair(random, ROWS)
    test.to_csv("new.csv", index=False)
    count = np.arange(2 * ROWS)
    predictions = []
    for pair in ((train, test), add(train, test, row=count, part=count // ROWS)):
        write(*pair)
        run("train", *PAIR, "--target", "y", "--out", "m.h5", "--epochs", 2)
        run("predict", "--model", "m.h5", "--data", "new.csv", "--out", "p.csv")
        predictions.append(pd.read_csv("p.csv").prediction)
    np.testing.assert_array_equal(*predictions)


def test_a_column_with_one_value_in_the_test_table_is_never_good_unless_kept(random):
    train, test = clean_pair(random, ROWS)
    train["paid"], test["paid"] = (random.random(ROWS) < 0.2) * 1, 0
    weights, result = weigh(train, test)
    assert result["verdict"]["grade"] == "caution" and "'paid'" in result["verdict"]["headline"]
    kept, result = weigh(train, test, "--keep", "paid")
    assert result["verdict"]["grade"] == "good" and kept[train.paid == 1].mean() < 0.05
    np.testing.assert_array_equal(weights, kept)
    verdict = summary("train", *PAIR, "--target", "y", "--out", "m.h5", "--epochs", 5)["verdict"]
    assert verdict["grade"] != "good" and "'paid'" in verdict["headline"]


def test_a_name_in_the_headline_stays_text(random):
    name = "<b>paid</b> &amp;"
    train, test = clean_pair(random, 300)
    weigh(
        train.assign(**{name: train.member * 1}),
        test.assign(**{name: 0}),
        "--report",
        "report.html",
    )
    assert f"'{name}'" in read_page().find("h1")[0].text


def test_a_column_that_is_empty_in_one_table_is_left_out_and_mmd_tells(random):
    train, test = clean_pair(random, ROWS)
    weights, result = weigh(
        train.assign(paid=train.z, new=None), test.assign(paid=None, new=test.z)
    )
    assert left_out(result) == {"paid": "empty in test", "new": "empty in train"}
    assert result["verdict"]["grade"] == "good" and nmse(weights, train.x) < 0.05
    measured = summary("mmd", *PAIR, "--drop", "x,y")
    assert {column["name"] for column in measured["columns"][:2]} == {"paid", "new"}


def test_levels_in_another_code_are_never_good(random):
    train, test = clean_pair(random, ROWS)
    test["town"] = test.town.map({"Malmö": "MMX", "São Paulo": "GRU", "New York": "JFK"})
    verdict = weigh(train, test)[1]["verdict"]
    assert verdict["grade"] == "caution" and "'town'" in verdict["headline"]


def test_a_test_table_of_another_place_or_of_later_times_is_never_good(random):
    train, test = clean_pair(random, ROWS)
    region = np.r_[random.choice(["north", "east", "west"], ROWS), ["south"] * ROWS]
    year = np.r_[random.integers(2005, 2019, ROWS), random.integers(2015, 2025, ROWS)]
    for name, cells in (("region", region), ("year", year)):
        verdict = weigh(*add(train, test, **{name: cells}))[1]["verdict"]
        assert verdict["grade"] == "caution" and f"'{name}'" in verdict["headline"]


def test_a_study_keeps_what_it_is_sorted_by_and_leaves_out_its_row_numbers(random):
    pay = np.sort(random.integers(10**4, 9 * 10**4, ROWS))
    treated = (random.random(ROWS) < 0.7 - pay / 15e4) * 1
    gain = treated + pay / 1e4 + random.normal(0, 0.5, ROWS)
    study = pd.DataFrame({"n": range(ROWS), "pay": pay, "t": treated, "y": gain})
    study.to_csv("a.csv", index=False)
    result = summary("kmm", "--data", "a.csv", "--treatment", "t", "--outcome", "y")
    assert left_out(result) == {"n": "id"}
    assert result["estimates"][0]["estimate"] == pytest.approx(1, abs=0.2)


def test_a_dead_sensor_is_named_and_not_believed(random):
    train, test = clean_pair(random, ROWS)
    weights, result = weigh(train.assign(level=random.normal(240, 45, ROWS)), test.assign(level=0))
    assert result["verdict"]["grade"] == "caution" and "'level' holds 0" in result["warnings"][0]
    assert nmse(weights, train.x) < 0.05
