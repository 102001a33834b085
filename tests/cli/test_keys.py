"""Keys whose rows share a treatment or an outcome, and clusters that confound."""

import numpy as np
import pandas as pd
import pytest
from harness import summary
from scipy.special import expit

STUDY = ["--data", "a.csv", "--treatment", "t"]
PAIR = ["--train", "a.csv", "--test", "b.csv"]


def stores(count, pull=1.0, rows=2000, arms=2):
    """No treatment has an effect. What makes a store treat more also raises its y."""
    random = np.random.default_rng(count)
    key, x = random.integers(count, size=rows), random.normal(size=rows)
    hidden = random.uniform(-1.5, 1.5, count)[key]
    t = (random.random(rows) < expit(0.7 * x + pull * hidden)) * random.integers(1, arms, rows)
    y = x + 2 * hidden + random.normal(size=rows)
    table = pd.DataFrame({"x": x, "key": key, "t": t, "y": y})
    table.to_csv("a.csv", index=False)
    return table


def weigh(*flags, **options):
    found = summary("kmm", *flags, "--out", "w.csv", **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip").weight


def split(table):
    table[table.t == 0].drop(columns="t").to_csv("a.csv", index=False)
    table[table.t == 1].drop(columns=["t", "y"]).to_csv("b.csv", index=False)


def test_an_id_whose_rows_share_an_outcome_is_a_cluster_for_the_intervals_alone():
    table = stores(200)
    table = table.assign(t=table.key % 2, half=table.index % 2)
    table.to_csv("a.csv", index=False)
    flags = [*STUDY, "--outcome", "y", "--by", "half"]
    found, weights = weigh(*flags, "--id", "key", ranks=2)
    named, _ = weigh(*flags, "--cluster", "key")
    plain, plain_weights = weigh(*flags, "--id", "key", "--cluster", "none")
    assert found["interval_clusters"] == "key" and weights.equals(plain_weights)
    for parts in zip(*([run, *run["groups"]] for run in (found, named, plain)), strict=True):
        se, expected, of_rows = (part["estimates"][0]["se"] for part in parts)
        assert se == pytest.approx(expected, rel=0.05) and se > 1.5 * of_rows


@pytest.mark.parametrize("target", [["--test", "b.csv"], ["--margins", "m.csv", "--id", "key"]])
def test_a_sample_of_ids_is_as_uncertain_as_its_ids(target):
    table = stores(300)
    split(table.assign(t=table.key % 2, key=table.key.map("P{}".format)))
    pd.DataFrame({"column": ["x"], "level": None, "value": 0}).to_csv("m.csv", index=False)
    flags = ["kmm", "--train", "a.csv", *target, "--outcome", "y"]
    found, named = (summary(*flags, *more)["estimates"][0] for more in ([], ["--cluster", "key"]))
    assert found["se"] == pytest.approx(named["se"], rel=0.05)


def test_a_cluster_that_is_written_on_its_first_row_alone_is_carried_down():
    table = stores(2, rows=300).assign(key=np.repeat(range(4), [10, 170, 1, 119]))
    split(table)
    flags = ["kmm", *PAIR, "--outcome", "y", "--cluster", "key", "--drop", "t"]
    pd.read_csv("b.csv").drop(columns="key").to_csv("b.csv", index=False)
    table.to_csv("a.csv", index=False)
    expected = summary(*flags)
    table.assign(key=table.key.mask(table.key.duplicated())).to_csv("a.csv", index=False)
    found = summary(*flags, ranks=4)
    assert found["estimates"] == expected["estimates"] and "merged" in found["warnings"][0]


def test_a_cluster_that_is_mostly_missing_is_a_caution():
    table = stores(50, pull=0)
    table.assign(key=table.key.where(table.index % 4 == 0)).to_csv("a.csv", index=False)
    assert summary("kmm", *STUDY, "--cluster", "key")["verdict"]["grade"] == "caution"


@pytest.mark.parametrize(("arms", "flag"), [(2, "--cluster"), (3, "--id")])
def test_large_clusters_that_confound_are_balanced(arms, flag):
    table = stores(20, arms=arms)
    found, weights = weigh(*STUDY, flag, "key", "--outcome", "y")
    assert found["balanced_clusters"] == "key" and found["verdict"]["grade"] == "good"
    shares = pd.crosstab(table.key, table.t, weights, aggfunc="sum", normalize="columns")
    assert np.ptp(shares.to_numpy(), axis=1).max() < 1e-9
    for effect in found["estimates"]:
        assert abs(effect["estimate"]) < 3 * effect["se"] < 0.5
    _, again = weigh(*STUDY, flag, "key", "--drop", "y", "--memory", "1G", ranks=3)
    assert again.equals(weights)


def test_clusters_that_both_tables_have_get_their_shares_of_the_test_rows():
    table = stores(20)
    split(table)
    (found,) = summary("kmm", *PAIR, "--cluster", "key", "--outcome", "y")["estimates"]
    assert found["estimate"] == pytest.approx(table.y[table.t == 1].mean(), abs=0.2)
    assert found["estimate"] - found["unweighted"] > 1.5


@pytest.mark.parametrize(
    ("count", "flags", "remedy"),
    [
        (500, ["--cluster", "key"], "--categorical"),
        (500, [], "--categorical"),
        (20, ["--cluster", "key", "--balance", "means"], "Without --balance means"),
    ],
)
def test_clusters_that_confound_and_cannot_be_balanced_are_a_caution(count, flags, remedy):
    stores(count)
    verdict = summary("kmm", *STUDY, "--outcome", "y", *flags)["verdict"]
    assert verdict["grade"] == "caution" and "'key' confounds" in verdict["headline"]
    assert remedy in verdict["checks"][-1]["text"]


@pytest.mark.parametrize("design", ["even shares", "by cluster", "no bearing on y"])
def test_other_clusters_raise_no_alarm(design):
    table = stores(500, pull=design == "no bearing on y")
    table["t"] = table.key % 2 if design == "by cluster" else table.t
    if design == "no bearing on y":
        table["y"] = table.x + np.random.default_rng(0).normal(size=len(table))
    table.to_csv("a.csv", index=False)
    found = summary("kmm", *STUDY, "--outcome", "y", "--cluster", "key")
    assert found["verdict"]["grade"] == "good" and "balanced_clusters" not in found
