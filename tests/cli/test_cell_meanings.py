"""What a cell means must not depend on its format, its part, or which table it is in."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET, refusal, run, summary

PAIR = ["--train", "a.csv", "--test", "b.csv"]
needs_parquet = pytest.mark.skipif(not HAS_PARQUET, reason="built without libparquet")


def columns_of(path, *flags, **options):
    found = summary("inspect", path, *flags, **options)
    return {column["name"]: column for column in found["columns"]}


def marked(values, mark, share):
    return pd.Series(values).astype(str).mask(np.arange(len(values)) % 20 < 20 * share, mark)


@pytest.mark.parametrize("mark", [".", "#NULL!"])
def test_marks_give_the_weights_of_blanks(mark):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600).round(1)
    pd.DataFrame({"x": rng.normal(0.6, 1, 600), "z": 1.5}).to_csv("b.csv", index=False)
    for name, word in ("marked", mark), ("blank", ""):
        pd.DataFrame({"x": marked(x, word, 0.2), "z": 1.5}).to_csv("a.csv", index=False)
        run("kmm", *PAIR, "--out", f"{name}.csv")
    assert Path("marked.csv").read_text() == Path("blank.csv").read_text()


@needs_parquet
def test_marks_are_missing_in_every_format_and_part():
    pytest.importorskip("pyarrow")
    x = np.arange(40) / 4
    frame = pd.DataFrame({"x": marked(x, "-", 0.95), "kind": marked(["a"] * 40, "None", 0.5)})
    frame.to_parquet("a.parquet")
    with h5py.File("a.h5", "w") as file:
        for name in frame:
            file[name] = frame[name].to_numpy("S8")
    Path("parts").mkdir()
    frame[:19].to_csv("parts/0.csv", index=False)
    frame[19:].to_csv("parts/1.csv", index=False)
    for path in "a.parquet", "a.h5", "parts":
        run("convert", path, "--out", "out.csv", ranks=2)
        found = pd.read_csv("out.csv", keep_default_na=False, na_values=[""])
        np.testing.assert_array_equal(found.x, pd.to_numeric(frame.x, errors="coerce"))
        assert list(found.kind) == list(frame.kind)
    assert columns_of("parts", "--not-na=-")["x"]["type"] == "text"


def test_a_column_of_marks_follows_the_other_table_and_the_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200).round(2)
    label = marked((x > 0).astype(int), ".", 0.1)
    a = pd.DataFrame({"x": x, "n": marked(x[::-1], "", 0.5), "kind": marked(["a"] * 200, "-", 0.5)})
    a.assign(y=label).to_csv("a.csv", index=False)
    a.assign(n=".", kind="-").to_csv("b.csv", index=False)
    a.assign(n="", kind="-").to_csv("c.csv", index=False)
    run("train", *PAIR, "--target", "y", "--epochs", 2, "--out", "m.h5")
    for name in "bc":
        run("predict", "--model", "m.h5", "--data", f"{name}.csv", "--out", f"{name}_out.csv")
    assert Path("b_out.csv").read_text() == Path("c_out.csv").read_text()
    assert set(pd.read_csv("b_out.csv").prediction) <= {0, 1}


def test_codes_are_categories_and_measurements_are_not():
    codes = np.tile(["250.83", "428", "414", "V57", "E878"], 80)
    frame = pd.DataFrame({"code": codes, "dose": marked(np.arange(400) + 5, "<5", 0.3)})
    frame.to_csv("a.csv", index=False)
    frame.to_csv("b.csv", index=False)
    message = refusal("kmm", *PAIR)
    assert all(word in message for word in ["'dose'", "'<5'", "--na", "--categorical"])
    found = summary("kmm", *PAIR, "--drop", "dose")
    assert found["inputs"]["categorical_columns"] == 1
    assert found["verdict"]["grade"] == "good"


def test_a_level_of_a_margin_may_look_missing():
    a = pd.DataFrame({"land": ["NA", "EU"] * 30, "rooms": ["1", "2", "unknown"] * 20})
    a.to_csv("a.csv", index=False)
    lines = ["land,NA,3", "land,EU,1", "rooms,1,1", "rooms,2,1", "rooms,unknown,2"]
    Path("m.csv").write_text("\n".join(["column,level,value", *lines]))
    command = ["kmm", "--train", "a.csv", "--margins", "m.csv", "--out", "w.csv"]
    assert "--not-na" in refusal(*command)
    run(*command, "--not-na", "NA")
    weights = pd.read_csv("w.csv").weight
    shares = [
        np.average(is_in, weights=weights) for is_in in (a.land == "NA", a.rooms == "unknown")
    ]
    assert shares == pytest.approx([0.75, 0.5], abs=1e-4)


@needs_parquet
def test_durations_and_periods_pair_with_stored_ones():
    pytest.importorskip("pyarrow")
    duckdb = pytest.importorskip("duckdb")
    rng = np.random.default_rng(0)
    short = pd.to_timedelta(rng.integers(0, 86400_000, 300), "ms")
    long = pd.to_timedelta(rng.integers(-(10**6), 10**6, 300), "s")
    month = pd.PeriodIndex(pd.Period("2020-01") + rng.integers(0, 40, 300))
    frame = pd.DataFrame({"short": short, "long": long})
    frame.assign(month=month.start_time).to_parquet("a.parquet")
    frame.assign(month=month).to_csv("pandas.csv", index=False)
    duckdb.from_df(frame.assign(month=month.astype(str))).write_csv("duckdb.csv")
    stored = [short.to_numpy(), long.to_numpy(), month.start_time.to_numpy()]
    np.save("a.npy", np.rec.fromarrays(stored, names="short,long,month"))
    for train, test in ("a.parquet", "pandas.csv"), ("duckdb.csv", "a.npy"):
        found = summary("kmm", "--train", train, "--test", test, "--out", "w.csv")
        assert found["inputs"]["categorical_columns"] == 0
        np.testing.assert_allclose(pd.read_csv("w.csv").weight, 1, atol=1e-3)
    assert columns_of("pandas.csv")["long"]["min"] == long.min().total_seconds()


def test_a_model_of_short_durations_takes_longer_ones():
    seconds = np.arange(100) * 600
    clocks = pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S")
    frame = pd.DataFrame({"wait": clocks, "y": seconds / 7})
    frame.to_csv("a.csv", index=False)
    frame.to_csv("b.csv", index=False)
    frame.assign(wait=pd.to_timedelta(seconds, "s")).to_csv("c.csv", index=False)
    run("train", *PAIR, "--target", "y", "--epochs", 2, "--out", "m.h5")
    for name in "bc":
        run("predict", "--model", "m.h5", "--data", f"{name}.csv", "--out", f"{name}_out.csv")
    assert Path("b_out.csv").read_text() == Path("c_out.csv").read_text()


@needs_parquet
def test_long_integers_keep_their_shift_in_every_format():
    pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    a, b = (
        pd.DataFrame({"n": rng.normal(mean, 60, 400).astype(int), "kind": ["u", "v"] * 200})
        for mean in (200, 240)
    )
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    run("kmm", *PAIR, "--out", "short.csv")
    a, b = (frame.assign(n=frame.n + 2**62) for frame in (a, b))
    Path("parts").mkdir()
    a[:150].to_csv("parts/0.csv", index=False)
    a[150:].to_csv("parts/1.csv", index=False)
    b.to_parquet("b.parquet")
    np.save("b.npy", b.to_records(index=False, column_dtypes={"kind": "U1"}))
    with h5py.File("a.h5", "w") as file:
        file["n"], file["kind"] = a.n.to_numpy("u8"), a.kind.to_numpy("S1")
    short = pd.read_csv("short.csv").weight
    assert short.std() > 0.3
    for train, test in ("parts", "b.parquet"), ("a.h5", "b.npy"):
        run("kmm", "--train", train, "--test", test, "--out", "long.csv", ranks=2)
        np.testing.assert_allclose(pd.read_csv("long.csv").weight, short, rtol=0.02)


def test_a_model_subtracts_its_origin_from_new_rows():
    small = np.random.default_rng(0).integers(0, 400, 600)
    frame = pd.DataFrame({"n": -(2**62) - small, "key": 2**62 + np.arange(600), "y": small / 3})
    frame.assign(n=frame.n.mask(frame.index == 0, 0)).to_csv("a.csv", index=False)
    frame.to_csv("b.csv", index=False)
    run("train", *PAIR, "--target", "y", "--id", "key", "--out", "m.h5")
    new = frame[frame.y > 100]
    new.to_csv("c.csv", index=False)
    run("predict", "--model", "m.h5", "--data", "c.csv", "--out", "out.csv")
    found = pd.read_csv("out.csv")
    assert list(found.key) == list(new.key)
    assert np.abs(found.prediction - new.y.to_numpy()).mean() < 5


@needs_parquet
def test_years_pair_with_stored_periods():
    pytest.importorskip("pyarrow")
    years = pd.PeriodIndex(pd.Period("2001") + np.random.default_rng(0).integers(0, 20, 200))
    pd.DataFrame({"built": years}).to_parquet("a.parquet")
    pd.DataFrame({"built": years}).to_csv("b.csv", index=False)
    assert summary("mmd", "--train", "a.parquet", "--test", "b.csv")["mmd2"] < 1e-6
