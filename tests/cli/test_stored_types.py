"""What Parquet says of a column's type holds when it is read, and when it is written back."""

import datetime
import decimal
import uuid
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from frames import as_text, columns_of, weights
from harness import HAS_PARQUET, refusal, run, summary

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pl = pytest.importorskip("polars")
duckdb = pytest.importorskip("duckdb")
pytestmark = pytest.mark.skipif(not HAS_PARQUET, reason="built without libparquet")

ROWS = 24
COUNT = np.arange(ROWS)
X = np.random.default_rng(0).normal(size=ROWS)


def write_ids(table, key, out, *options, ranks=1):
    pair = ("--train", table, "--test", table, "--columns", "x", "--kernel", "gaussian")
    run("kmm", *pair, "--id", key, "--out", out, *options, ranks=ranks)


def every_key():
    ticks = 1_700_000_000_123_456_789 + COUNT
    digits = [f"{i:03}" if i % 2 else str(i) for i in COUNT]
    return {
        "zoned": pa.array(ticks, pa.timestamp("ns", "Asia/Tokyo")),
        "local": pa.array(COUNT * 10**11, pa.timestamp("ms")),
        "day": pa.array((COUNT * 999 - 9000).astype("i4"), pa.date32()),
        "clock": pa.array(COUNT * 1001000, pa.time64("ns")),
        "duration": pa.array(-ticks, pa.duration("ns")),
        "small": pa.array(COUNT - 9, pa.int32()),
        "huge": pa.array([2**64 - 1 - int(i) for i in COUNT], pa.uint64()),
        "single": pa.array(COUNT / 10, pa.float32()),
        "money": pa.array(
            [decimal.Decimal(f"-1234567890123.1234{i:02}") for i in COUNT], pa.decimal128(21, 6)
        ),
        "digits": pa.array(digits),
        "plain": pa.array([str(i) for i in COUNT]),
        "words": pa.array(["NA", "", " a", "?", *(f"w{i}" for i in COUNT[4:])]),
        "bytes": pa.array([b"0x00", b"\0", b"", *(bytes([i, 255]) for i in COUNT[3:])]),
        "uuid": pa.array([uuid.UUID(int=int(i) << 99).bytes for i in COUNT], pa.uuid()),
        "flag": pa.array(COUNT % 2 == 0),
        "category": pa.array(digits).dictionary_encode(),
    }


def joined_rows(left, right, keys):
    """The rows that each of three readers finds in a join on all keys at once."""
    frames = [pd.read_parquet(path, columns=keys) for path in (left, right)]
    query = f"select count(*) from '{left}' join '{right}' using ({', '.join(keys)})"
    return [
        len(frames[0].merge(frames[1], on=keys)),
        len(pl.read_parquet(left).join(pl.read_parquet(right), on=keys)),
        duckdb.sql(query).fetchall()[0][0],
    ]


@pytest.mark.parametrize("source", ["a.parquet", "parts"])
def test_convert_keeps_every_type(source):
    keys = every_key()
    table = pa.table(keys | {"half": pa.array(X.astype("f2")), "holes": [None, 2**62 + 1] * 12})
    pq.write_table(table, "a.parquet")
    Path("parts").mkdir()
    pq.write_table(table[:7], "parts/0.parquet")
    pq.write_table(table[7:], "parts/1.parquet")
    run("convert", source, "--out", "b.parquet", ranks=2)
    found, expected = pq.read_table("b.parquet"), pq.read_table("a.parquet")
    assert found.schema.types == expected.schema.types
    assert found.drop(["category"]).equals(expected.drop(["category"]))
    assert joined_rows("a.parquet", "b.parquet", list(keys)) == [ROWS] * 3


@pytest.mark.parametrize("key", ["zoned", "small", "words"])
def test_an_id_keeps_its_type(key):
    pq.write_table(pa.table(every_key() | {"x": X}), "a.parquet")
    write_ids("a.parquet", key, "w.parquet", "--na", "0,?")
    assert pq.read_table("w.parquet")[key].equals(pq.read_table("a.parquet")[key])
    assert joined_rows("a.parquet", "w.parquet", [key]) == [ROWS] * 3


def test_masked_copies_keep_their_types():
    frame = pl.DataFrame({"x": X, "small": COUNT.astype("i2"), "size": ["s", "m", "l"] * 8})
    frame = frame.cast({"size": pl.Enum(["s", "m", "l", "xl"])})
    frame.with_columns(kind=pl.col("size").cast(pl.Categorical)).write_parquet("a.parquet")
    pair = ("--train", "a.parquet", "--test", "a.parquet")
    run("mask", *pair, "--masker", "random", "--copies", 1, "--out", "b.parquet")
    assert pl.read_parquet("b.parquet").drop("source_row").equals(pl.read_parquet("a.parquet"))
    assert (
        pl.read_parquet("b.parquet").drop("source_row").schema
        == pl.read_parquet("a.parquet").schema
    )


def test_text_and_hdf5_keep_a_key_exact():
    keys = {name: every_key()[name] for name in ("zoned", "duration", "money", "huge", "digits")}
    pq.write_table(pa.table(keys | {"x": X}), "a.parquet")
    expected = [
        "2023-11-14 22:13:20.123456789+00:00",
        "-1700000000.123456789",
        "-1234567890123.123400",
        str(2**64 - 1),
        "0",
    ]
    assert as_text("a.parquet").iloc[0].tolist()[:-1] == expected
    run("convert", "a.parquet", "--out", "a.h5")
    with h5py.File("a.h5") as file:
        assert [file[name][0].decode() for name in keys] == expected
    write_ids("a.parquet", "zoned", "w.csv")
    found = pd.to_datetime(pd.read_csv("w.csv")["zoned"])
    assert found.tolist() == keys["zoned"].to_pandas().tolist()


def test_a_local_date_keeps_its_zone_when_it_is_rewritten():
    Path("a.csv").write_text("at,x\n13/01/2024 01:00 +01:00,1\n14/01/2024 10:30:00.5 +01:00,2\n")
    expected = ["2024-01-13 00:00:00+00:00", "2024-01-14 09:30:00.500000+00:00"]
    assert as_text("a.csv")["at"].tolist() == expected


def test_the_types_of_a_text_file():
    cases = {
        "utc": ("2024-03-05T00:00:00Z", "2024-03-05 01:00:00.5+01:00", pa.timestamp("us", "UTC")),
        "local": ("2024-03-05", "2024-03-05 01:00:00.000000007", pa.timestamp("ns")),
        "day": ("1969-12-31", "9999-12-31", pa.date32()),
        "clock": ("09:30", "23:59:59.25", pa.time64("us")),
        "mixed": ("2024-03-05 10:00Z", "2024-03-05 10:00", pa.string()),
        "wait": ("1 days 02:00:00", "0 days 00:00:00.250000", pa.duration("us")),
        "quarter": ("2024Q1", "2024Q2", pa.string()),
        "whole": ("-3", "12", pa.int64()),
        "long": (str(2**62 + 1), "-1", pa.int64()),
        "huge": (str(2**64 - 1), "1", pa.uint64()),
        "power": ("12345e-10", "1", pa.float64()),
        "code": ("007", "12", pa.string()),
        "flag": ("True", "False", pa.bool_()),
    }
    frame = pd.DataFrame({name: case[:2] * 12 for name, case in cases.items()}).assign(x=X)
    frame.to_csv("a.csv", index=False)
    run("convert", "a.csv", "--out", "a.parquet", ranks=2)
    table = pq.read_table("a.parquet")
    assert table.schema.types[:-1] == [case[2] for case in cases.values()]
    for name, (*texts, kind) in cases.items():
        if name == "clock":
            assert table[name][1].as_py() == datetime.time(23, 59, 59, 250000)
        elif name == "wait":
            assert table[name][:2].to_pylist() == pd.to_timedelta(texts).tolist()
        else:
            assert table[name][:2].combine_chunks().equals(pa.array(texts).cast(kind))
    write_ids("a.csv", "utc", "w.parquet")
    assert pq.read_table("w.parquet")["utc"].equals(table["utc"])
    run("mmd", "--train", "a.csv", "--test", "a.csv", "--columns", "x", "--weights", "w.parquet")
    frame[::-1].to_csv("a.csv", index=False)
    pair = ("--train", "a.csv", "--test", "a.csv", "--columns", "x")
    assert "another order" in refusal("mmd", *pair, "--weights", "w.parquet")


@pytest.mark.parametrize(
    ("index", "name"),
    [(pd.RangeIndex(500, 500 - 3 * ROWS, -3, name="key"), "key"), (pd.RangeIndex(ROWS), "index")],
)
def test_a_range_index_is_an_id(index, name):
    pd.DataFrame({"x": X}, index=index).to_parquet("a.parquet")
    assert pq.read_schema("a.parquet").names == ["x"]
    write_ids("a.parquet", name, "w.parquet", ranks=2)
    assert pd.read_parquet("w.parquet")[name].tolist() == index.tolist()
    run("convert", "a.parquet", "--out", "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), pd.read_parquet("a.parquet"))


@pytest.mark.parametrize("ending", ["parquet", "h5", "csv"])
def test_every_level_of_an_index_stays_one(ending):
    levels = [
        COUNT // 4,
        pd.date_range("2024-03-30", periods=ROWS, freq="5h", tz="Europe/Oslo"),
        pd.period_range("2020-01", periods=ROWS, freq="M"),
    ]
    index = pd.MultiIndex.from_arrays(levels, names=["shop", None, "month"])
    frame = pd.DataFrame({"x": X, "y": X**2}, index=index)
    frame.to_parquet("a.parquet")
    run("convert", "a.parquet", "--out", f"b.{ending}")
    assert [column["index"] for column in columns_of(f"b.{ending}")] == [True] * 3 + [False] * 2
    if ending == "parquet":
        pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), frame)


def test_a_period_is_its_start_and_a_duration_is_seconds():
    frequencies = "A", "A-JUN", "Q", "Q-MAR", "2M", "W", "W-WED", "B", "D", "H", "15min", "S", "ms"
    periods = {f: pd.period_range("1969-11-27", periods=ROWS, freq=f) for f in frequencies}
    frame = pd.DataFrame(periods).assign(wait=pd.to_timedelta(COUNT * 1.5, "s"))
    frame.to_parquet("a.parquet")
    plain = pd.DataFrame({name: values.start_time for name, values in periods.items()})
    plain.assign(wait=COUNT * 1.5).to_csv("a.csv", index=False)
    assert columns_of("a.parquet") == columns_of("a.csv")
    run("convert", "a.parquet", "--out", "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), frame)


def test_a_dictionary_that_falls_back_to_deltas():
    """arrow-rs wrote these URLs as version 2, as strings and as categories, with tiny pages."""
    path = Path(__file__).parent / "deltas.parquet"
    for column in pq.read_metadata(path).row_group(0).to_dict()["columns"]:
        assert {"RLE_DICTIONARY", "DELTA_BYTE_ARRAY"} <= set(column["encodings"])
    expected = [f"https://example.org/{i}" for i in range(200)]
    assert as_text(path, ranks=2).to_dict("list") == {"url": expected, "category": expected}


def test_other_encodings_and_one_that_is_not_supported():
    words = [f"w{i}" for i in COUNT]
    table = pa.table({"a": COUNT, "b": X, "c": words, "d": words, "e": COUNT % 3 == 0})
    names = "DELTA_BINARY_PACKED BYTE_STREAM_SPLIT DELTA_BYTE_ARRAY DELTA_LENGTH_BYTE_ARRAY RLE"
    encodings = dict(zip("abcde", names.split(), strict=True))
    options = {"use_dictionary": False, "data_page_version": "2.0"}
    pq.write_table(table, "a.parquet", column_encoding=encodings, **options)
    run("convert", "a.parquet", "--out", "b.parquet")
    assert pq.read_table("b.parquet").equals(table)
    # In the footer, the codec follows the column's name: 2 is Snappy and 6 is LZO.
    content = Path("a.parquet").read_bytes()
    Path("a.parquet").write_bytes(content.replace(b"\x01a\x15\x02", b"\x01a\x15\x06"))
    message = refusal("inspect", "a.parquet")
    assert "cannot read" in message and "damaged" not in message


def countries():
    return pd.DataFrame(
        {
            "country": ["NA", "ZA", None, "?", "BW", "NA"] * 4,
            "size": ["NA" if i % 4 == 0 else str(i) for i in COUNT],
            "x": X,
        }
    )


def missing_shares(train, test, *options):
    found = summary("kmm", "--train", train, "--test", test, "--kernel", "gaussian", *options)
    columns = pd.json_normalize(found["columns"], sep="_").set_index("name")
    counts = (columns[["missing_train", "missing_test"]].fillna(0) * ROWS).round().astype(int)
    return {name: tuple(row) for name, row in counts.iterrows()}


def test_a_string_such_as_na_is_a_level_in_both_tables_or_in_neither():
    countries().to_parquet("a.parquet")
    countries().to_csv("pandas.csv", index=False)
    countries().to_csv("r.csv", index=False, na_rep="NA")
    kept = {"country": (4, 4), "size": (6, 6), "x": (0, 0)}
    assert missing_shares("a.parquet", "a.parquet") == kept
    assert missing_shares("pandas.csv", "a.parquet") == kept
    assert missing_shares("a.parquet", "r.csv") == kept | {"country": (16, 16)}
    assert missing_shares("a.parquet", "a.parquet", "--na", "NA") == kept | {"country": (12, 12)}


@pytest.mark.parametrize("trained_on", ["a.parquet", "a.csv"])
def test_a_model_reads_na_as_it_did_in_training(trained_on):
    frame = countries()
    frame = frame.assign(y=(frame["country"] == "NA") + X)
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv", index=False)
    pair = ("--train", trained_on, "--test", trained_on, "--target", "y")
    run("train", *pair, "--method", "baseline", "--epochs", 2, "--out", "m.h5")
    frame.assign(country=frame["country"].replace("NA", np.nan)).to_parquet("nulls.parquet")
    found = []
    for rows in "a.parquet", "a.csv", "nulls.parquet":
        run("predict", "--model", "m.h5", "--data", rows, "--out", "p.csv")
        found.append(Path("p.csv").read_text())
    assert found[0] == found[1]
    assert (found[0] == found[2]) == (trained_on == "a.csv")


def test_categories_of_digits_stay_categories():
    train, test = (
        pd.DataFrame({"a": (COUNT // step) % 3, "b": COUNT % (2 + step), "c": COUNT % 5})
        for step in (1, 5)
    )
    train.to_csv("a.csv", index=False)
    test.to_csv("b.csv", index=False)
    for frame, path in (train, "a.parquet"), (test, "b.parquet"):
        frame.astype({"b": str, "c": str}).astype({"a": "category", "b": "category"}).to_parquet(
            path
        )
    expected = weights("a.csv", "b.csv", "--categorical", "a,b")
    run("convert", "a.parquet", "--out", "a.h5")
    for pair in ("a.parquet", "b.parquet"), ("a.csv", "b.parquet"), ("a.h5", "b.csv"):
        np.testing.assert_array_equal(weights(*pair), expected)
    assert not np.array_equal(weights("a.csv", "b.csv"), expected)
