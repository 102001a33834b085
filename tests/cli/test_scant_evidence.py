"""Estimates whose rows show less than they seem to: cells' means, outcomes that a part of the
target never has, arms of one cluster, and amounts that are nearly always 0."""

import numpy as np
import pandas as pd
import pytest
from harness import summary
from scipy import stats

PAIR = ["--train", "a.csv", "--test", "b.csv", "--outcome", "y"]
STUDY = ["--data", "a.csv", "--treatment", "t", "--outcome", "y"]
COUNTS = ["--train-counts", "n", "--test-counts", "n"]


def people(random, rows):
    table = pd.DataFrame({"a": random.integers(10, size=rows), "b": random.integers(8, size=rows)})
    return table.assign(x=random.normal(size=rows))


def estimate(a, b, *flags, **options):
    a.to_csv("a.csv", index=False)
    if b is not None:
        b.to_csv("b.csv", index=False)
    return summary("kmm", *(STUDY if b is None else PAIR), *flags, **options)


def cautions(found):
    return [check["name"] for check in found["verdict"]["checks"] if check["grade"] == "caution"]


def cells(table, keys):
    groups = table.groupby(keys)
    return groups.mean().assign(n=groups.size()).reset_index()


@pytest.mark.parametrize(
    ("outcome", "keys", "flags"),
    [
        ("amount", "ab", []),
        ("amount", "ab", ["--drop", "b"]),
        ("rate", "ab", []),
        ("rate", "ab", ["--drop", "b"]),
        ("score", "aby", []),
    ],
)
def test_counted_cells_have_the_error_of_their_units(outcome, keys, flags):
    random = np.random.default_rng(0)
    a, b = people(random, 4000), people(random, 40000).drop(columns="x")
    a["y"] = {"amount": a.x, "rate": (a.x > 1) * 1, "score": a.x.round()}[outcome]
    tables = cells(a.drop(columns="x"), list(keys)), cells(b, ["a", "b"])
    found = estimate(*tables, *COUNTS, *flags)
    assert found["estimates"][0]["se"] == pytest.approx(
        a.y.sem(), rel=0.05 if "y" in keys else 0.25
    )
    assert found["verdict"]["grade"] == "good"
    assert any("the mean of each row's units" in w for w in found["warnings"]) == ("y" not in keys)
    if outcome == "amount" and not flags:
        assert estimate(*tables, *COUNTS, ranks=3)["estimates"] == found["estimates"]


def test_the_counts_of_cells_means_are_still_the_targets_draws():
    random = np.random.default_rng(0)
    table = people(random, 8000).assign(t=random.integers(2, size=8000))
    table["y"] = table.t * table.a + table.pop("x")
    counted = estimate(cells(table, ["a", "b", "t"]), None, "--train-counts", "n")
    expected = np.sqrt((2 + table.a.var()) / 4000)
    assert counted["estimates"][0]["se"] == pytest.approx(expected, rel=0.2)


def test_the_means_of_a_few_cells_are_a_caution():
    table = pd.DataFrame({"a": list("pqrs"), "n": 1000, "y": [0.3, 0.5, 0.4, 0.45]})
    assert "Few draws" in cautions(estimate(table, table[["a", "n"]], *COUNTS))


@pytest.mark.parametrize("lost", ["level", "range", "sites", "at random"])
def test_a_part_of_the_target_that_never_has_the_outcome_is_a_caution(lost):
    random = np.random.default_rng(0)
    a, b = people(random, 4000), people(random, 4000)
    for table in a, b:
        table["site"] = [
            f"s{k}" for k in random.integers(300 if lost == "sites" else 10, size=4000)
        ]
    is_lost = {
        "level": a.site == "s0",
        "range": a.x > 1.28,
        "sites": a.site.str.endswith("0"),
        "at random": random.random(4000) < 0.1 + 0.08 * np.tanh(a.x),
    }[lost]
    a["y"] = (a.x + random.normal(size=4000)).mask(is_lost)
    found = estimate(a, b, ranks=2)
    said = [check for check in found["verdict"]["checks"] if check["name"] == "Never measured"]
    if lost == "at random":
        assert not said and found["verdict"]["grade"] == "good"
    else:
        assert said[0]["grade"] == "caution"
        assert float(said[0]["text"].split("%")[0]) == pytest.approx(10, abs=2.5)


def states(count):
    random = np.random.default_rng(0)
    table = people(random, 2000).assign(state=random.integers(count, size=2000))
    return table.assign(y=random.normal(size=count)[table.state] + random.normal(size=2000))


@pytest.mark.parametrize(
    ("arms", "lone", "flags"),
    [(2, 1, ["--quantiles", 0.5]), (2, 0, []), (3, 2, []), (3, 0, []), (2, 1, ["--by", "g"])],
)
def test_an_arm_of_one_cluster_varies_as_the_other_arms_clusters_do(arms, lone, flags):
    table = states(21)
    others = np.delete(np.arange(arms), lone)
    table["t"] = np.where(table.state == 0, lone, others[table.state % len(others)])
    table["g"] = table.index % 2
    found = estimate(table, None, "--cluster", "state", *flags, ranks=2)
    spread = table[table.state > 0].groupby("state").y.mean().std()
    for part in found, *found.get("groups", []):
        for effect in part["estimates"]:
            if lone in (0, int(effect["arm"])):
                assert effect["se"] == pytest.approx(1.05 * spread, rel=0.25)
    assert "Few draws" in cautions(found)


def test_arms_of_one_cluster_each_are_a_caution_unless_it_is_the_same():
    table = states(2)
    assert "Few draws" in cautions(
        estimate(table.assign(t=table.state), None, "--cluster", "state")
    )
    same = table.assign(t=table.index % 2, state=7)
    assert estimate(same, None, "--cluster", "state")["verdict"]["grade"] == "good"


@pytest.mark.parametrize(("usual", "size"), [(0, 100), (0, -100), (5, -2)])
def test_an_arm_without_events_may_have_them_as_poisson_says(usual, size):
    table = people(np.random.default_rng(0), 1000)
    table["t"] = (table.index < 40) * 1
    table["y"] = usual + size * ((table.index >= 40) & (table.index % 25 == 0))
    found = estimate(table, None, ranks=2)
    (effect,), treated = found["estimates"], found["arms"][1]
    assert effect["low"] < 0 < effect["high"]
    far = usual + size * stats.gamma.ppf(0.975, 1) / 40
    ends = np.sort([usual, far]) - usual
    assert np.array([treated["low"], treated["high"]]) - usual == pytest.approx(ends, rel=0.1)


def test_a_group_without_events_takes_their_size_from_the_whole_table():
    random = np.random.default_rng(0)
    a, b = (people(random, 600).assign(g=np.arange(600) // 500) for _ in range(2))
    a["y"] = 100 * ((a.g == 0) & (a.index % 20 == 0))
    small = estimate(a, b, "--by", "g")["groups"][1]["estimates"][0]
    assert (small["low"], small["high"]) == pytest.approx((0, 3.7), rel=0.2)
    assert "Few draws" in cautions(estimate(a.assign(y=a.y * (a.index < 100)), b))


@pytest.mark.parametrize("slope", [1, -1, 0])
def test_an_interval_reaches_as_far_as_a_trend_that_leaves_the_range(slope):
    random = np.random.default_rng(0)
    a, b = people(random, 3000), people(random, 3000)
    b.loc[::100, "x"] = random.uniform(20, 40, 30)
    a["y"], truth = slope * a.x + random.normal(size=3000), slope * b.x.mean()
    found = estimate(a, b)
    (mean,) = found["estimates"]
    assert mean["low"] < truth < mean["high"] < mean["low"] + 0.2 + 0.3 * abs(slope)
    assert ("Out of range" in cautions(found)) == (slope != 0)
    assert estimate(a, b, ranks=3)["estimates"] == [mean]
