"""What says nothing about the rows must not move the result."""

import numpy as np
import pandas as pd
import pytest
from harness import run
from messy import PAIR, clean_pair, nmse, write

ROWS = 1000
FILL_VALUES = [-9999, 1e20, 9.96921e36, 999999, -32768, 2147483647, 123456789]


def add_row_id(random, train, test):
    ids = random.integers(10**6) + random.integers(1, 4) * np.arange(2 * ROWS)
    ids = random.choice([ids, np.char.add("C", ids.astype(str))])
    return train.assign(k=ids[:ROWS]), test.assign(k=ids[ROWS:])


def add_time_stamp(random, train, test):
    seconds = 1_700_000_000 + np.cumsum(random.integers(0, 5000, 2 * ROWS))
    spelling = random.choice(["%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%SZ", "%d %b %Y", "%Y%m%d"])
    stamps = pd.to_datetime(seconds, unit="s").strftime(str(spelling))
    return train.assign(t=stamps[:ROWS]), test.assign(t=stamps[ROWS:])


def add_constant_label(random, train, test):
    first, second = [("old", "new"), (2023, 2024), (False, True)][random.integers(3)]
    return train.assign(c=first), test.assign(c=second)


def add_fill_value(random, train, test):
    tables = [train.copy(), test.copy()]
    tables[random.integers(2)].loc[0, random.choice(["x", "z"])] = random.choice(FILL_VALUES)
    return tables


def add_blank_rows(random, train, test):
    def spread(table):
        places = np.sort(random.choice(ROWS + 5, ROWS, replace=False))
        return table.astype(object).set_axis(places).reindex(range(ROWS + 5))

    return spread(train), spread(test)


def respell_levels(random, train, test):
    words = [("t", "f"), ("YES", "NO"), (1, 0)][random.integers(3)]
    town = test.town.str.normalize("NFD").map(random.choice([str.upper, str.lower]))
    return train, test.assign(town=town, member=np.where(test.member, *words))


def store_as_float32(random, train, test):
    tables = [train, test]
    side = random.integers(2)
    tables[side] = tables[side].astype({"x": "f4", "z": "f4"}).astype({"x": "f8", "z": "f8"})
    return tables


CHANGES = [
    add_row_id,
    add_time_stamp,
    add_constant_label,
    add_fill_value,
    add_blank_rows,
    respell_levels,
    store_as_float32,
]


def errors(train, test, x):
    """The NMSE of the weights, and a model's squared error. Row 0 may have lost a cell."""
    write(train, test)
    run("kmm", *PAIR, "--target", "y", "--out", "w.csv", code=0)
    run("train", *PAIR, "--target", "y", "--out", "m.h5", code=0)
    run("predict", "--model", "m.h5", "--data", "b.csv", "--out", "p.csv")
    weights = pd.read_csv("w.csv").weight.to_numpy()[train.y.notna()]
    residuals = (pd.read_csv("p.csv").prediction - test.y.astype(float)).dropna()
    assert len(residuals) == ROWS
    return nmse(weights[1:], x[1:]), np.mean(residuals[1:] ** 2)


def test_harmless_changes_move_neither_the_weights_nor_a_model():
    random = np.random.default_rng(0)
    train, test = clean_pair(random, ROWS)
    of_weights, of_model = errors(train, test, train.x)
    assert of_weights < 0.1 and of_model < 0.3 * test.y.var()
    for change in CHANGES:
        found = errors(*change(random, train, test), train.x)
        assert found[0] == pytest.approx(of_weights, abs=0.02), change.__name__
        # A time changes which rows are held out, as another seed would.
        slack = 0.06 if change is add_time_stamp else 0.03
        assert found[1] == pytest.approx(of_model, rel=slack), change.__name__
