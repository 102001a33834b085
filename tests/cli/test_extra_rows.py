"""Rows that are not data change no result, and keep their place in those for each row."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from frames import weights
from harness import HAS_PARQUET, refusal, run, summary

pytestmark = pytest.mark.skipif(not HAS_PARQUET, reason="built without Parquet")

ROWS = 150


def shops(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "side": random.choice(["east", "west"], rows),
            "x": random.normal(0.4 * seed, 1, rows),
            "units": random.integers(1, 90, rows),
            "y": random.gamma(4, 2, rows).round(2),
        }
    )


def with_row(frame, place=None, **cells):
    place = len(frame) if place is None else place
    row = pd.DataFrame([cells], columns=frame.columns)
    parts = [part.astype(object) for part in (frame[:place], row, frame[place:]) if len(part)]
    return pd.concat(parts, ignore_index=True).infer_objects()


def sums(frame):
    return frame.select_dtypes("number").sum()


def messy_text(frame):
    """A title, bare delimiters, a row of NA, a repeated header, a total and notes."""
    header, *lines = frame.to_csv(index=False).splitlines()
    total = ",".join(["Total", *(f"{value:.2f}" for value in sums(frame))])
    body = [",,,", *lines[:70], "NA,NA,NA,NA", "", header, *lines[70:], *[",,,"] * 3000, total]
    notes = ["____", "Source: a survey, 2024", "Figures are provisional.,,,"]
    return "\n".join(["Shops by side", header, *body, *notes]) + "\n"


def is_data(path):
    return pd.read_csv(path, skiprows=1).side.isin(["east", "west"]).to_numpy()


def left_out(content, *flags, ranks=1):
    """The counts by kind. `content` is text, or a frame that goes to Parquet."""
    if isinstance(content, str):
        Path("t").write_text(content)
    else:
        content.to_parquet("t")
    found = summary("inspect", "t", *flags, ranks=ranks)
    assert not any("column" in warning for warning in found["warnings"])
    return {kind: n for kind, n in found["table"].get("left_out", {}).items() if n}


@pytest.fixture
def clean():
    shops().to_csv("a.csv", index=False)
    shops(1).to_csv("b.csv", index=False)
    Path("messy.csv").write_text(messy_text(shops()))
    return weights("a.csv", "b.csv")


def test_weights_line_up_and_do_not_change(clean):
    kept = is_data("messy.csv")
    Path("messy_b.csv").write_text(messy_text(shops(1)))
    found = weights("messy.csv", "messy_b.csv", ranks=3)
    assert np.array_equal(found[kept], clean) and not found[~kept].any()

    # A file of weights may have one for each row of the file, or for each that is kept.
    pd.DataFrame({"weight": clean}).to_csv("kept.csv", index=False)
    pair = ("--train", "messy.csv", "--test", "b.csv", "--permutations", 0)
    results = [summary("mmd", *pair, "--weights", name, ranks=2) for name in ("w.h5", "kept.csv")]
    assert results[0]["mmd2"] == results[1]["mmd2"]

    # Conversion keeps the places too.
    run("convert", "messy.csv", "--out", "messy.parquet", ranks=2)
    assert np.array_equal(weights("messy.parquet", "b.csv", ranks=2), found)


def test_a_streamed_job_keeps_places_and_its_verdict():
    shops(0, 600).to_csv("clean.csv", index=False)
    shops(1, 600).to_csv("b.csv", index=False)
    Path("a.csv").write_text(messy_text(shops(0, 600)))
    rest = ("--test", "b.csv", "--outcome", "y", "--id", "units")
    run("kmm", "--train", "clean.csv", *rest, "--out", "expected.csv")
    found = summary("kmm", "--train", "a.csv", *rest, "--memory", "4G", "--out", "w.csv", ranks=2)
    streamed, kept = pd.read_csv("w.csv"), is_data("a.csv")
    assert np.array_equal(streamed[kept].astype(float), pd.read_csv("expected.csv"))
    assert streamed.units.equals(pd.read_csv("a.csv", skiprows=1).units)
    assert not streamed.weight[~kept].any()
    assert found["verdict"]["grade"] == "good"
    assert all(words in found["warnings"][0] for words in ["title", "totals", "3 lines of notes"])


def test_predictions_and_masks_line_up():
    frame = shops().assign(y=lambda f: (f.x > 0).astype(int))
    frame.to_csv("a.csv", index=False)
    frame.assign(x=frame.x.mask(frame.index % 3 == 0)).to_csv("b.csv", index=False)
    Path("messy.csv").write_text(messy_text(frame))
    kept, pair = is_data("messy.csv"), ("--test", "b.csv", "--target", "y")
    run("train", "--train", "a.csv", *pair, "--method", "baseline", "--steps", 5, "--out", "m.h5")
    run("predict", "--model", "m.h5", "--data", "a.csv", "--out", "clean.csv")
    for ending in "csv", "parquet", "h5":
        run("predict", "--model", "m.h5", "--data", "messy.csv", "--out", f"p.{ending}", ranks=2)
    with h5py.File("p.h5") as file:
        stored = pd.DataFrame({name: file[name][:] for name in ("prediction", "p_0", "p_1")})
    expected = pd.read_csv("clean.csv").to_numpy()
    for found in (
        pd.read_csv("p.csv"),
        pd.read_parquet("p.parquet"),
        pytest.importorskip("polars").read_csv("p.csv").to_pandas(),
        pytest.importorskip("duckdb").sql("from 'p.csv'").df().astype(float),
        stored,
    ):
        assert np.allclose(found[kept], expected) and found[~kept].isna().all(axis=None)

    run("mask", "--train", "messy.csv", *pair, "--copies", 2, "--out", "masked.csv", ranks=2)
    masked = pd.read_csv("masked.csv")
    assert list(masked.source_row) == [*range(len(kept))] * 2
    assert np.array_equal(masked.y.notna(), np.tile(kept, 2))


def test_folders_and_matrices_keep_places(clean):
    frame = shops()
    for folder in "text", "parquet":
        Path(folder).mkdir()
    for k, part in enumerate([frame[:60], frame[60:]]):
        part = with_row(with_row(part, 5), side="Total", **sums(part))
        part.to_csv(f"text/{k}.csv", index=False)
        last = with_row(part[:-1], side="Summe", **sums(frame)) if k else with_row(part[:-1])
        last.to_parquet(f"parquet/{k}.parquet")
    places = [5, 61, 67, 153]
    for folder in "text", "parquet":
        found = weights(folder, "b.csv", ranks=3)
        assert np.array_equal(np.delete(found, places), clean) and not found[places].any()

    with_row(frame[["x", "y"]], 7).to_csv("numbers.csv", index=False)
    run("convert", "numbers.csv", "--out", "numbers.h5")
    assert summary("inspect", "numbers.h5")["table"]["rows"] == ROWS
    with h5py.File("numbers.h5") as file:
        assert np.allclose(file["data"], pd.read_csv("numbers.csv"), equal_nan=True)


def by_pandas(frame):
    frame = frame.copy()
    frame.loc["Total"] = frame.sum()
    return frame


def with_subtotals(frame):
    parts = [
        with_row(part, side=f"{side} Total", **sums(part)) for side, part in frame.groupby("side")
    ]
    return with_row(pd.concat(parts), side="Grand Total", **sums(frame))


def with_summaries(frame):
    numbers = frame.select_dtypes("number")
    for label, cells in ("Average", numbers.mean().round(2)), ("Median", numbers.median()):
        frame = with_row(frame, side=label, **cells)
    return with_row(frame, side="合計", **numbers.sum().round())


TOTALS = {
    "first": (lambda f: with_row(f, 0, side="All", **sums(f)), 1),
    "blank label": (lambda f: with_row(f, **sums(f)), 1),
    "joined text": (by_pandas, 1),
    "no text": (lambda f: by_pandas(f.drop(columns="side")), 1),
    "subtotals": (with_subtotals, 3),
    "several": (with_summaries, 3),
    "under a company": (
        lambda f: with_row(f.assign(side=[*f.side[1:], "Total"]), side="Total", **sums(f)),
        1,
    ),
    "a company": (lambda f: f.assign(side=["Total", *f.side[2:], "Total"]), 0),
    "a level": (lambda f: f.assign(side=np.resize(["All", "east", "All"], ROWS)), 0),
    "an outlier": (lambda f: with_row(f, x=500, units=9000, y=4000), 0),
}


@pytest.mark.parametrize("name", TOTALS)
def test_totals_are_told_by_arithmetic(name):
    make, count = TOTALS[name]
    ranks = 3 if name == "subtotals" else 1
    found = left_out(make(shops()).to_csv(index=False), ranks=ranks)
    assert found == ({"totals": count} if count else {})


def test_types_are_decided_without_the_total():
    frame = shops().assign(side=[f"{day % 28 + 1}/3/2024" for day in range(ROWS)])
    assert left_out(with_row(frame, side="Totaal", **sums(frame))) == {"totals": 1}
    assert summary("inspect", "t")["columns"][0]["type"] == "time"


def test_notes_under_a_column_of_numbers():
    text = shops()[["units", "x", "side"]].to_csv(index=False)
    assert left_out(text + "-----\nExported:,2024-01-01\n(150 rows)\n") == {"notes": 3}


def test_a_total_that_does_not_add_up_needs_a_flag():
    text = with_row(shops(), side="Total", **sums(shops()) * 1.3).to_csv(index=False)
    assert left_out(text, "--total-rows", "skip") == {"totals": 1}
    assert left_out(text, "--total-rows", "keep") == {}
    assert all(words in refusal("inspect", "t") for words in ["row 151", "--total-rows"])


def test_real_rows_with_missing_cells_stay():
    numbers = shops(rows=400)[["x", "y"]]
    holed = numbers.mask(np.random.default_rng(0).random(numbers.shape) < 0.3)
    assert left_out(holed) == {}
    assert left_out(holed, "--empty-rows", "skip") == {"empty": holed.isna().all(axis=1).sum()}
    assert left_out(with_row(shops(), side="north").to_csv(index=False)) == {}
    Path("t").write_text(shops().to_csv(index=False) + "north")
    assert "line 152" in refusal("inspect", "t", ranks=2)


def test_messages_count_the_rows_of_the_file():
    frame = with_row(shops(), 3)
    frame.loc[9, "x"] = np.inf
    frame.to_csv("a.csv", index=False)
    assert "row 10 is infinite" in refusal("mmd", "--train", "a.csv", "--test", "a.csv")


def test_totals_in_margins():
    shops().to_csv("a.csv", index=False)
    plain = "column,level,value\nside,east,600\nside,west,400\n"
    arguments = ("kmm", "--train", "a.csv", "--margins", "m.csv", "--out", "w.csv")
    for ending in "side,All,1000\nTotal,,2000\nSource: the census\n", ",,1000\n":
        Path("m.csv").write_text(plain + ending)
        run(*arguments)
        share = pd.read_csv("w.csv").weight[shops().side == "east"].sum() / ROWS
        assert share == pytest.approx(0.6, abs=1e-4)
    Path("m.csv").write_text(plain + "side,NA,50\n")
    assert "--not-na" in refusal(*arguments)


def test_a_spare_cell_moves_no_name():
    def ranges(line):
        lines = [
            line.format(i=i + 1, age=18 + i % 62, last=7 * (i % 9 == 0) or "") for i in range(99)
        ]
        Path("t").write_text("\n".join(['"id";"age";"income"', *lines]) + "\n")
        result = run("inspect", "t", "--json", "--quiet", code=None)
        columns = json.loads(result.stdout)["columns"] if result.returncode == 0 else []
        return {c["name"]: (c.get("min"), c.get("max")) for c in columns}.get("age", result.stderr)

    assert ranges('"r{i}";"{age}";"900";"\n"') == (18, 79)
    assert ranges('"{i}";{i};{age};{last}') == (18, 79)
    assert "one cell more than the header" in ranges("r{i};{age};900;{last}")


def test_a_lone_unit_is_refused():
    Path("t").write_text("name,mass\n,kg\nx,1\ny,2\nz,3\n")
    assert "--header-lines 2" in refusal("inspect", "t")
