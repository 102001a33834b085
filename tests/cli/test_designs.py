"""Intervals under clusters and strata, quantiles and totals, against the textbook's formulas."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from scipy import stats

PAIR = ["--train", "a.csv", "--test", "b.csv", "--outcome", "y"]
# Under a margin that every row has, an estimate is the sample's own weighted mean.
PLAIN = ["--train", "a.csv", "--margins", "m.csv", "--outcome", "y"]


def survey(strata=6, clusters=3, size=10, seed=0):
    """The clusters are numbered anew in each stratum."""
    random, count = np.random.default_rng(seed), strata * clusters
    cluster = np.repeat(np.arange(count), size)
    y = cluster // clusters + random.normal(size=count)[cluster] + random.normal(size=len(cluster))
    table = pd.DataFrame({"g": "x", "h": cluster // clusters, "psu": cluster % clusters, "y": y})
    return table.assign(school=cluster).sample(frac=1, random_state=0)


def plain(table, *flags, population=1, **options):
    table.to_csv("a.csv", index=False)
    pd.DataFrame({"column": ["g"], "level": "x", "value": population}).to_csv("m.csv", index=False)
    return summary("kmm", *PLAIN, *flags, **options)


def reach(estimate):
    return (estimate["high"] - estimate["low"]) / 2 / estimate["se"]


def test_equal_clusters_have_students_interval_for_their_means():
    table = survey()
    (found,) = plain(table, "--cluster", "school", ranks=3)["estimates"]
    assert found["se"] == pytest.approx(table.groupby("school").y.mean().sem(), rel=1e-5)
    assert reach(found) == pytest.approx(stats.t.ppf(0.975, 17), rel=1e-3)


def test_unequal_clusters_have_the_bias_reduced_variance():
    table = survey().query("school > 5 or index % 10 < 3")
    (found,) = plain(table, "--cluster", "school")["estimates"]
    shares = table.groupby("school").size() / len(table)
    totals = (table.y - table.y.mean()).groupby(table.school).sum() / len(table)
    assert found["se"] == pytest.approx(np.sqrt((totals**2 / (1 - shares)).sum()), rel=1e-5)


@pytest.mark.parametrize("unit", ["psu", None])
def test_strata_have_the_stratified_variance(unit):
    table = survey()
    flags = ["--strata", "h", *(["--cluster", unit] if unit else [])]
    (found,) = plain(table, *flags, ranks=2)["estimates"]
    draws = table.groupby(["h", unit]).y.mean() if unit else table.set_index("h").y
    assert found["se"] == pytest.approx(np.linalg.norm(draws.groupby("h").sem()) / 6, rel=1e-5)
    assert reach(found) == pytest.approx(stats.t.ppf(0.975, len(draws) - 6), rel=1e-3)


def test_a_sample_of_schools_is_as_uncertain_as_its_schools():
    random = np.random.default_rng(0)
    school, x = np.repeat(np.arange(200), 25), random.normal(size=5000)
    y = x + 0.5 * random.normal(size=200)[school] + random.normal(size=5000)
    pupils = pd.DataFrame({"school": school, "x": x, "y": y})
    pupils[school < 20].to_csv("a.csv", index=False)
    pupils[["x"]].to_csv("b.csv", index=False)
    (found,) = summary("kmm", *PAIR, "--cluster", "school")["estimates"]
    assert found["se"] == pytest.approx(stats.sem((y - x)[:500].reshape(20, 25).mean(1)), rel=0.05)


@pytest.mark.parametrize(
    ("change", "flags", "note"),
    [
        ({"school": 7}, ["--cluster", "school"], "hold for that cluster alone"),
        ({"school": np.nan}, ["--cluster", "school"], "each is a draw of its own"),
        ({"h": np.nan}, ["--strata", "h"], "a stratum of their own"),
        ({"h": range(180)}, ["--strata", "h"], "180 of the strata hold a single row"),
    ],
)
def test_a_design_that_says_nothing_is_named_and_leaves_the_rows_as_draws(change, flags, note):
    table = survey()
    found = plain(table.assign(**change), *flags, ranks=2)
    assert len([warning for warning in found["warnings"] if note in warning]) == 1
    assert found["estimates"][0]["se"] == pytest.approx(table.y.sem(), rel=1e-5)


def test_a_handful_of_clusters_is_a_caution():
    verdict = plain(survey(strata=1, clusters=4), "--cluster", "school")["verdict"]
    assert verdict["grade"] != "good" and "Few draws" in [c["name"] for c in verdict["checks"]]


def test_quantiles_are_those_of_the_weighted_distribution_with_woodruffs_interval():
    table = survey(size=50).assign(w=np.random.default_rng(1).uniform(1, 3, 900))
    table["y"] -= 3
    found = plain(table, "--train-weights", "w", "--quantiles", "0.1,0.5", ranks=3)["estimates"]
    assert [e["name"] for e in found] == ["y", "y@0.1", "y@0.5"]
    ordered = table.sort_values("y")
    shares = ordered.w / ordered.w.sum()
    for estimate in found[1:]:
        level = estimate["quantile"]
        error = 1.96 * np.linalg.norm(shares * ((ordered.y <= estimate["estimate"]) - level))
        places = np.searchsorted(shares.cumsum(), [level, level - error, level + error])
        assert estimate["estimate"] == pytest.approx(ordered.y.iloc[places[0]], rel=1e-12)
        ends = np.searchsorted(ordered.y, [estimate["low"], estimate["high"]])
        assert ends == pytest.approx(places[1:], abs=2)


def test_margins_that_count_a_population_give_totals():
    (found,) = plain(survey(), population=2_500_000)["estimates"]
    for total, mean in ("total", "estimate"), ("total_low", "low"), ("total_high", "high"):
        assert found[total] == pytest.approx(2_500_000 * found[mean])
    assert f"{round(found['total'], -4):,.0f}" in run("kmm", *PLAIN).stdout
    for population in 1, 100:
        assert "total" not in plain(survey(), population=population)["estimates"][0]


def test_ranks_and_streaming_leave_every_bit_of_the_estimates():
    random, rows = np.random.default_rng(5), 9000
    train, test = (
        pd.DataFrame(random.normal(shift, 1, (count, 2)), columns=["x", "z"]).assign(
            shop=[f"s{code}" for code in random.integers(0, 300, count)]
        )
        for shift, count in ((0, rows), (0.3, 1000))
    )
    effects = random.normal(size=300)[train.shop.str[1:].astype(int)]
    y = train.x * train.z + effects + random.normal(size=rows)
    train = train.assign(h=np.arange(rows) % 7, psu=random.integers(0, 40, rows))
    train = train.assign(y=y.mask(train.z > 1.5), answer=np.where(y > 1, "yes", "maybe"))
    train.to_csv("a.csv", index=False)
    test.to_csv("b.csv", index=False)
    flags = [*PAIR, "--outcome", "answer", "--cluster", "psu", "--strata", "h", "--quantiles", 0.8]
    alone = summary("kmm", *flags)["estimates"]
    assert len(alone) == 4 and all(e["low"] < e["estimate"] < e["high"] for e in alone)
    assert summary("kmm", *flags, "--memory", "64G", ranks=3)["estimates"] == alone


def test_a_dry_run_allows_for_each_outcome():
    table = survey().assign(level=np.arange(180) % 30)
    one, many = (
        plain(table, "--categorical", "level", "--dry-run", *more)["estimate"]["phases"][
            "estimates"
        ]
        for more in ([], ["--outcome", "level"])
    )
    assert many["seconds"] == pytest.approx(31 * one["seconds"]) and one["seconds"] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*PLAIN, "--quantiles", "50"], "--quantiles"),
        ([*PLAIN, "--quantiles", "1"], "between 0 and 1"),
        ([*PLAIN, "--quantiles", "0.5,0.5"], "twice"),
        ([*PLAIN[:4], "--outcome", "g", "--quantiles", "0.5"], "only shares"),
        ([*PLAIN[:4], "--strata", "h"], "needs --outcome"),
        ([*PLAIN, "--strata", "hh"], "--strata"),
    ],
)
def test_mistakes_get_one_message(flags, message):
    survey().to_csv("a.csv", index=False)
    pd.DataFrame({"column": ["g"], "level": "x", "value": 1}).to_csv("m.csv", index=False)
    assert message in refusal("kmm", *flags)
