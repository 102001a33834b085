"""The figures by column against pandas, for categories of many levels and for wild values."""

import numpy as np
import pandas as pd
import pytest
from harness import run, summary
from pages import read_page

PAIR = ["--train", "train.csv", "--test", "test.csv"]
ROWS = 2000
TRAIN, CORRECTED, TEST = range(3)
STREAMED = ["--memory", "64G"]


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return pd.read_csv("train.csv"), pd.read_csv("test.csv")


def shops(levels):
    """The test table has far more of one shop, and more missing cells."""
    random = np.random.default_rng(levels)
    tables = []
    for planted, holes in (0.03, 0.02), (0.2, 0.05):
        codes = np.where(random.random(ROWS) < planted, 7, random.integers(0, levels, ROWS))
        shop = pd.Series([f"s{code}" for code in codes]).mask(random.random(ROWS) < holes)
        tables.append(pd.DataFrame({"x": random.normal(50 + 20 * planted, 9, ROWS), "shop": shop}))
    return write(*tables)


def column(result, name):
    (found,) = (c for c in result["columns"] if c["name"] == name)
    return found


def moments(values, weights):
    present = values.notna().to_numpy()
    values, weights = values[present].to_numpy(float), weights[present]
    mean = np.average(values, weights=weights)
    return mean, np.average((values - mean) ** 2, weights=weights)


def balance(train, test, weights):
    (a, var_a), (w, var_w), (b, var_b) = (
        moments(values, w)
        for values, w in [(train, np.ones(ROWS)), (train, weights), (test, np.ones(ROWS))]
    )
    deviation = np.sqrt((var_a + var_b) / 2)
    return {
        "train": a,
        "weighted": w,
        "test": b,
        "train_deviation": np.sqrt(var_a),
        "weighted_deviation": np.sqrt(var_w),
        "test_deviation": np.sqrt(var_b),
        "shift": (b - a) / deviation,
        "weighted_shift": (b - w) / deviation,
    }


def distance(train, test, weights):
    shares = pd.Series(weights / weights.sum()).groupby(train.fillna("")).sum()
    return shares.sub(test.fillna("").value_counts(normalize=True), fill_value=0).abs().sum() / 2


def assert_as_pandas(result, train, test, weights):
    shop = column(result, "shop")
    by_name = {
        f"shop={level}": balance(
            *((t.shop == level).where(t.shop.notna()) for t in (train, test)), weights
        )
        for level in set(train.shop.dropna()) | set(test.shop.dropna())
    }
    by_name["shop (missing)"] = balance(train.shop.isna(), test.shop.isna(), weights)
    left = {name: abs(found["weighted_shift"]) for name, found in by_name.items()}
    assert shop["value"] == pytest.approx({"level": "s7", **by_name["shop=s7"]}, abs=1e-6)
    assert shop["missing"] == pytest.approx(by_name["shop (missing)"], abs=1e-6)
    assert shop["shift"] == pytest.approx(by_name["shop=s7"]["shift"], abs=1e-6)
    assert shop["weighted_shift"] == pytest.approx(max(left.values()), abs=1e-6)
    assert left[shop["least_balanced"]] == pytest.approx(max(left.values()), abs=1e-6)
    for key, w in ("distance", np.ones(ROWS)), ("weighted_distance", weights):
        assert shop[key] == pytest.approx(distance(train.shop, test.shop, w), abs=1e-6)
    assert column(result, "x")["value"] == pytest.approx(
        balance(train.x, test.x, weights), abs=1e-5
    )


@pytest.mark.parametrize("levels", [80, 300])
@pytest.mark.parametrize(
    ("kernel", "ranks", "streaming"),
    [("learned", 1, []), ("learned", 3, STREAMED), ("gaussian", 1, []), ("gaussian", 3, [])],
)
def test_a_category_of_many_levels(levels, kernel, ranks, streaming):
    train, test = shops(levels)
    options = [*PAIR, "--max-levels", 400, "--report", "report.html", *streaming]
    weighed = summary("kmm", *options, "--kernel", kernel, "--out", "w.csv", ranks=ranks)
    weights = pd.read_csv("w.csv").weight.to_numpy()
    assert_as_pandas(weighed, train, test, weights)
    assert abs(column(weighed, "shop")["value"]["weighted_shift"]) < 0.15

    judged = summary("mmd", *options, "--weights", "w.csv", "--landmarks", 64, ranks=ranks)
    assert_as_pandas(judged, train, test, weights)
    figure = read_page().section("The most shifted columns").figure("shop")
    assert "s7" in figure.text and "(other)" in figure.text
    for series, table, w in (TRAIN, train, None), (CORRECTED, train, weights), (TEST, test, None):
        drawn = figure.scale("x")(figure.marks(series)[:, 0])
        assert min(abs(drawn - np.average(table.shop == "s7", weights=w))) < 2e-3
        assert drawn.sum() == pytest.approx(1, abs=0.02)


def test_rare_levels_are_one_share_but_count_apart_in_the_distance():
    train, test = shops(300)
    common = set(pd.concat([train, test]).shop.value_counts().index[:1])
    result = column(summary("mmd", *PAIR, "--max-levels", 2), "shop")
    rare = balance(
        *((~t.shop.isin(common)).where(t.shop.notna()) for t in (train, test)), np.ones(ROWS)
    )
    assert result["shift"] == pytest.approx(abs(rare["shift"]), abs=1e-6)
    assert result["distance"] == pytest.approx(distance(train.shop, test.shop, np.ones(ROWS)))


@pytest.mark.parametrize(
    ("command", "ranks"),
    [
        (["kmm", "--out", "w.csv"], 1),
        (["kmm", "--out", "w.csv", *STREAMED], 3),
        (["kmm", "--out", "w.csv", "--kernel", "gaussian"], 1),
        (["mmd"], 3),
    ],
)
def test_one_wild_cell_that_is_kept_hides_no_shift(command, ranks):
    command = [*command, "--keep", "x"]
    random = np.random.default_rng(0)
    tables = [
        pd.DataFrame(random.normal([x, 0], 10, (ROWS, 2)).round(1), columns=["x", "z"])
        for x in (100, 105)
    ]
    clean = balance(tables[0].x, tables[1].x, np.ones(ROWS))
    tables[0].loc[11, "x"] = 1e20
    train, test = write(*tables)
    result = summary(*command, *PAIR, "--report", "report.html", ranks=ranks)
    x = column(result, "x")
    weights = pd.read_csv("w.csv").weight.to_numpy() if "--out" in command else np.ones(ROWS)
    expected = balance(train.x, test.x, weights)
    for key in x["value"].keys() - {"shift", "weighted_shift"}:
        assert x["value"][key] == pytest.approx(expected[key], rel=1e-4), key
    assert x["value"]["shift"] == pytest.approx(clean["shift"], abs=0.06) and x["shift"] > 0.4
    if "--out" in command:
        assert x["weighted_shift"] < 0.1
    else:
        assert result["verdict"]["grade"] != "good"
    assert "are drawn in towards the rest" in run(*command, *PAIR).stderr

    figure = read_page().section("The most shifted columns").figure("x")
    for series, table in (TRAIN, train), (TEST, test):
        places, shares = figure.steps(series)
        counts, _ = np.histogram(table.x, figure.scale("x")(places).round())
        assert shares == pytest.approx(counts / ROWS, abs=1e-3)
        assert shares.sum() > 0.99 and shares.max() < 0.25
