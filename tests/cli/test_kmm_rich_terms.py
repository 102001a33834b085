"""Grids, trees and a network in kmm's terms, on its page and in its saved model."""

import base64
import json
import re
import shutil
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import ROOT, refusal, run, summary
from learned import LearnedModel
from pages import read_page
from weights import read_weights

# It has all three kinds of term, whichever a fit chooses today. It came from write_tables.
STORED = ROOT / "tests" / "formats" / "2" / "learned_model.h5"

SHOP = "<b>shop</b> & co"
SHOPS = ["<script>alert(1)</script>", "\u202eright to left", "a very long name" * 5, "東京"]
SHOPS += [f"shop {k}" for k in range(1, 13)]


def population(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 5)).round(3), columns=list("abcde"))
    for name in "pqr":
        frame[name] = random.integers(0, 10, rows)
    frame[SHOP] = random.choice([*SHOPS, None], rows)
    frame["size"] = random.choice(["S", "M", "L", "XL", "XXL", "XXXL"], rows)
    days = pd.to_timedelta(random.integers(0, 730, rows), "D")
    frame["day"] = pd.Timestamp("2020-01-01") + days
    frame["price"] = np.where(
        random.random(rows) < 0.15, np.nan, random.uniform(100, 300, rows).round(2)
    )
    return frame


def parts(x):
    """Of the true log weights."""
    effects = np.random.default_rng(0).normal(size=(len(SHOPS) + 1, 6))
    year = (x.day - pd.Timestamp("2020-01-01")).dt.days / 365
    return {
        "levels": 0.8
        * effects[pd.Categorical(x[SHOP], SHOPS).codes, pd.Categorical(x["size"]).codes],
        "waves": 1.2 * np.sin(5 * year) * np.cos((x.price - 100) / 25).fillna(1),
        "trees": 2.0 * ((x.p > 4) ^ ((x.q > 2) & (x.r < 6))),
        "network": 1.3 * np.sin(x.a + x.b - x.c + x.d + x.e),
    }


def write_tables(folder, rows, seed=0, only=None):
    frame = population(rows, seed)
    # The largest size is not sold in the first shop.
    frame.loc[(frame[SHOP] == "shop 1") & (frame["size"] == "XXXL"), "size"] = "S"
    odds = sum(part for name, part in parts(frame).items() if not only or name in only)
    is_test = np.random.default_rng(seed + 1).logistic(size=rows) < odds - odds.mean()
    tables = frame[~is_test], frame[is_test]
    for name, table in zip(("train", "test"), tables, strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    return tables


def fit(folder, *flags, name="fit", ranks=1):
    out, model, page = (folder / f"{name}{end}" for end in (".h5", "_model.h5", ".html"))
    tables = ("--train", folder / "train.csv", "--test", folder / "test.csv")
    outputs = ("--out", out, "--save-model", model, "--report", page)
    terms = summary("kmm", *tables, *outputs, *flags, ranks=ranks)["terms"]
    return SimpleNamespace(
        folder=folder, terms=terms, weights=read_weights(out), model=model, page=read_page(page)
    )


def fitted(factory, rows, only=None):
    folder = factory.mktemp("rich")
    tables = write_tables(folder, rows, only=only)
    return SimpleNamespace(tables=tables, **vars(fit(folder)))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return fitted(tmp_path_factory, 30000)


@pytest.fixture(scope="module")
def gridded(tmp_path_factory):
    return fitted(tmp_path_factory, 30000, only=("levels", "waves"))


def predict(model, rows, ranks=1):
    rows.to_csv("rows.csv", index=False)
    run("predict", "--model", model, "--data", "rows.csv", "--out", "rows.h5", ranks=ranks)
    return read_weights("rows.h5")


def test_grids_are_the_strongest_terms_of_a_shift_in_pairs(gridded):
    assert {(term["kind"], frozenset(term["columns"])) for term in gridded.terms[:2]} == {
        ("grid", frozenset([SHOP, "size"])),
        ("grid", frozenset(["day", "price"])),
    }
    captions = [c.text for c in gridded.page.section("What carries the shift").find("figcaption")]
    assert set(captions[:4]) == {SHOP, "size", "day", "price"}


def test_a_grid_on_one_column_is_a_curve(tmp_path):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.uniform(size=(30000, 3)).round(4), columns=list("abc"))
    curve = 2 * x.a - 1 + 0.7 * np.sin(40 * x.a)
    odds = curve + 1.5 * np.sin(25 * x.b) * np.sin(25 * x.c)
    is_test = random.logistic(size=len(x)) < odds
    x[~is_test].to_csv("train.csv", index=False)
    x[is_test].to_csv("test.csv", index=False)
    result = fit(tmp_path)
    ensemble = LearnedModel(result.model).ensemble
    assert {"a"} in [names for names, _ in ensemble.grids(ensemble.bins(x))]
    (term,) = (t for t in result.terms if t["columns"] == ["a"] and t["kind"] != "trees")
    assert term["kind"] == "curve" and term["strength"] == pytest.approx(curve.std(), rel=0.25)


def test_strengths_are_the_deviations_of_the_saved_parts(mixed, gridded):
    checked = set()
    for result in (mixed, gridded):
        ensemble = LearnedModel(result.model).ensemble
        bins = ensemble.bins(pd.concat(result.tables))
        strengths = [term["strength"] for term in result.terms]
        assert strengths == sorted(strengths, reverse=True) and min(strengths) > 0
        for term in (t for t in result.terms if t["kind"] in ("grid", "trees", "network")):
            if term["kind"] == "grid":
                part = sum(v for names, v in ensemble.grids(bins) if names == set(term["columns"]))
            else:
                part = getattr(ensemble, term["kind"])(bins)
            assert term["strength"] == pytest.approx(ensemble.factor * part.std(), rel=0.08)
            checked.add(term["kind"])
    assert len(checked) > 1


def test_trees_name_the_columns_of_their_rules(tmp_path):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(12000, 9)).round(3), columns=list("abcdefghi"))
    rule = (x.a > 0.5) ^ (x.e > -0.4) ^ (x.i > 0.6) ^ (x.c > -0.7)
    is_test = random.logistic(size=len(x)) < 3 * (rule - 0.5)
    x[~is_test].to_csv("train.csv", index=False)
    x[is_test].to_csv("test.csv", index=False)
    strongest = fit(tmp_path).terms[0]
    assert (strongest["kind"], sorted(strongest["columns"])) == ("trees", list("acei"))


def test_a_network_names_the_columns_that_move_it_most(mixed):
    ensemble, rows = LearnedModel(mixed.model).ensemble, pd.concat(t[:1000] for t in mixed.tables)
    before, effects = ensemble.network(ensemble.bins(rows)), {}
    for name in rows:
        shuffled = rows.assign(**{name: np.roll(rows[name], 1)})
        effects[name] = np.std(ensemble.network(ensemble.bins(shuffled)) - before)
    (term,) = (term for term in mixed.terms if term["kind"] == "network")
    largest = sorted(effects.values(), reverse=True)[: len(term["columns"])]
    assert [effects[name] for name in term["columns"]] == pytest.approx(largest, rel=0.2)


def test_the_saved_model_gives_the_weights(mixed):
    train = mixed.tables[0]
    assert LearnedModel(mixed.model).ensemble.scores(train).std() > 0.3
    assert predict(mixed.model, train) == pytest.approx(mixed.weights, rel=1e-4)
    some = LearnedModel(mixed.model).weights(train[:1000])
    assert some == pytest.approx(mixed.weights[:1000], rel=1e-3)


def test_the_saved_model_gives_weights_under_min_ess_and_a_bound(mixed):
    held = fit(mixed.folder, "--min-ess", 0.7, "--bound", 3, name="held")
    train, model = mixed.tables[0][:1000], LearnedModel(held.model)
    assert held.weights[:1000].max() == pytest.approx(3, rel=1e-3)
    assert model.ensemble.factor < 0.9 * LearnedModel(mixed.model).ensemble.factor
    assert predict(held.model, train) == pytest.approx(held.weights[:1000], rel=1e-4)
    assert model.weights(train) == pytest.approx(held.weights[:1000], rel=1e-3)


def test_terms_maps_and_the_model_are_the_same_on_three_ranks(gridded):
    again = fit(gridded.folder, name="again", ranks=3)
    assert again.terms == gridded.terms
    for tag in ("img", "span"):
        drawn = (r.page.section("The strongest grids").find(tag) for r in (again, gridded))
        assert len({str([node.attributes for node in nodes]) for nodes in drawn}) == 1
    some = predict(again.model, gridded.tables[0][:1000])
    assert some == pytest.approx(gridded.weights[:1000], rel=1e-4)


@pytest.mark.parametrize("ranks", [1, 3])
def test_new_rows_with_missing_cells_and_unseen_levels_are_weighed_as_documented(ranks):
    model, rows = LearnedModel(STORED), population(1100, seed=5)
    assert all(model.description["ensemble"].values())
    rows.loc[::7, SHOP] = "new shop"
    rows.loc[::11, ["a", "p", "size", "day"]] = None
    rows.loc[::13, ["b", "price"]] *= 3
    assert predict(STORED, rows, ranks) == pytest.approx(model.weights(rows), rel=1e-3)


def pixels_of(image):
    """A PNG with a palette, as its shades and their colours."""
    data, chunks = base64.b64decode(image.attributes["src"].split(",")[1])[8:], {}
    while data:
        size, name = struct.unpack(">I4s", data[:8])
        chunks[name] = chunks.get(name, b"") + data[8 : 8 + size]
        data = data[12 + size :]
    height = struct.unpack(">II", chunks[b"IHDR"][:8])[1]
    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)
    assert not lines[:, 0].any()
    return np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)[lines[:, 1:]].astype(int)


def read_map(page, *columns):
    """The log factors by the colour key, from the bottom up, and each axis's labels and places."""
    figures = page.section("The strongest grids").find("figure")
    (figure,) = (f for f in figures if set(f.find("figcaption")[0].text.split(" × ")) == {*columns})
    picture, (key,) = map(pixels_of, figure.find("img"))
    ticks = np.array([(t.place("x"), float(t.text)) for t in figure.find("text")[:-1]])
    scale = np.poly1d(np.polyfit(ticks[:, 0], np.log(ticks[:, 1]), 1))
    shades = abs(picture[::-1, :, None] - key).sum(3).argmin(2)
    values = np.where(picture[::-1].min(2) == 255, np.nan, scale(100 * shades / (len(key) - 1)))
    up, along = (
        {
            label.attributes["title"]: float(re.search(r"[\d.]+", label.attributes["style"])[0])
            / 100
            for label in figure.find("div", side)[0].find("span")
        }
        for side in ("up", "along")
    )
    return values, up, along


def drawn_at(values, up, along):
    height, width = values.shape
    return values[(np.array(up) * height).astype(int), (np.array(along) * width).astype(int)]


def assert_drawn_as_saved(result, rows, drawn, columns):
    ensemble = LearnedModel(result.model).ensemble
    grids = ensemble.grids(ensemble.bins(rows))
    saved = ensemble.factor * sum(values for names, values in grids if names <= columns)
    assert np.nanmean(abs(drawn - (saved - saved.mean()))) < 0.12 * saved.std()
    assert np.isnan(drawn).mean() < 0.01


def test_a_map_of_levels_shows_their_factors_under_their_names(gridded):
    values, up, along = read_map(gridded.page, SHOP, "size")
    assert {"<script>alert(1)</script>", "\ufffdright to left", "東京", "(missing)"} < set(up)
    assert up["shop 2"] > up["shop 10"] and len(up) == len(SHOPS) + 1
    blank = drawn_at(values, up["shop 1"], along["XXXL"])
    assert np.isnan(blank) and np.isnan(values).sum() == 1
    rows = pd.concat(gridded.tables)
    rows = rows[rows[SHOP].fillna("(missing)").isin(up)]
    drawn = drawn_at(values, rows[SHOP].fillna("(missing)").map(up), rows["size"].map(along))
    assert_drawn_as_saved(gridded, rows, drawn, {SHOP, "size"})


def test_a_map_of_a_date_and_a_number_is_in_their_own_units(gridded):
    values, up, along = read_map(gridded.page, "day", "price")
    rows = pd.concat(gridded.tables)
    strip = along.pop("(missing)")
    days = np.polyfit([pd.Timestamp(day).value / 1e15 for day in up], list(up.values()), 1)
    prices = np.polyfit(list(map(float, along)), list(along.values()), 1)
    heights = np.polyval(days, rows.day.astype("datetime64[ns]").astype("int64") / 1e15)
    places = np.where(rows.price.isna(), strip, np.polyval(prices, rows.price))
    drawn = drawn_at(values, heights.clip(0, 0.999), places.clip(0, 0.999))
    assert_drawn_as_saved(gridded, rows, drawn, {"day", "price"})


DAMAGE = [
    ("bin_columns", (0, 0), 12),
    ("bin_columns", (0, 2), 255),
    ("bin_edges", (0, 0), 1e30),
    ("leaf_splits", (0, 0), -1000),
    ("leaf_splits", (1, 0), 1),
    ("leaf_splits", (1, 1), 12),
    ("leaf_values", (1, 0), np.nan),
    ("grid_shapes", (0, 1), -1),
    ("grid_shapes", (-1, 4), 2**31 - 1),
    ("grid_cells", (0, 3), 255),
    ("grid_values", (0, 0), np.inf),
    ("network_columns", (1, 0), 12),
    ("network_inputs", (1, 0), np.nan),
    ("network_weights", (5, 5), np.inf),
]


def refuse_damaged(ranks=1):
    rows = STORED.with_suffix(".csv")
    flags = ("--model", "damaged.h5", "--data", rows, "--out", "out.csv")
    assert "damaged.h5" in refusal("predict", *flags, ranks=ranks)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name, place, value", DAMAGE)
def test_a_value_out_of_range_is_refused(name, place, value):
    with h5py.File(shutil.copy(STORED, "damaged.h5"), "r+") as file:
        file[name][place] = value
        del file[name].attrs["crc32"]
    refuse_damaged()


@pytest.mark.parametrize("lost", ["leaf_bins", "ensemble", "ensemble_factor"])
def test_a_model_that_lacks_a_part_is_refused(lost):
    with h5py.File(shutil.copy(STORED, "damaged.h5"), "r+") as file:
        description = json.loads(file["description"][()])
        del (description if lost in description else file)[lost], file["description"]
        file["description"] = np.bytes_(json.dumps(description).encode())
    refuse_damaged(ranks=2 if lost == "leaf_bins" else 1)
