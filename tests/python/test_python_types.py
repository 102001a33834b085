"""A column's type holds however Python stores it, and a key is written back with it."""

import datetime
import decimal
import uuid

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pl = pytest.importorskip("polars")
pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
needs_parquet = pytest.mark.skipif(not HAS_PARQUET, reason="built without Parquet")

ROWS = 30
COUNT = np.arange(ROWS)
X = np.random.default_rng(0).normal(size=ROWS)
QUICK = {"kernel": "gaussian", "keep_report": False}


def weights(train, test, **options):
    return np.asarray(mmd_dist.kmm(train, test, **QUICK, **options).weights).tolist()


def written_ids(table, key):
    mmd_dist.kmm(table, pd.DataFrame({"x": X}), id=key, out="w.parquet", **QUICK)
    return pq.read_table("w.parquet")[key]


KEYS = {
    "zoned": pd.date_range("2024-03-30", periods=ROWS, freq="1000000007N", tz="Europe/Oslo"),
    "offset": pd.date_range("2024-03-30 00:00-03:30", periods=ROWS),
    "dates": [datetime.date(1960 + i, 1, 2) for i in range(ROWS)],
    "far off": pd.Series([datetime.datetime(9000 + i, 1, 2, 3) for i in range(ROWS)], dtype=object),
    "clocks": [datetime.time(3, i, 0, 7) for i in range(ROWS)],
    "durations": pd.to_timedelta(COUNT + 10**17),
    "periods": pd.period_range("2020Q1", periods=ROWS, freq="Q"),
    "nullable": pd.array([None, *(2**60 + COUNT[1:])], "UInt64"),
    "long": pd.Series([2**62 + i for i in range(ROWS)], dtype=object),
    "decimals": [decimal.Decimal(f"12345678901234567.{i:02}") for i in range(ROWS)],
    "digits": [str(i) for i in range(ROWS)],
    "bytes": [bytes([i, 200]) for i in range(ROWS)],
    "uuids": [uuid.UUID(int=i << 64) for i in range(ROWS)],
}


@needs_parquet
@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_written_as_pandas_would_write_it(kind):
    frame = pd.DataFrame({"key": KEYS[kind], "x": X})
    frame.to_parquet("a.parquet")
    assert written_ids(frame, "key").equals(pq.read_table("a.parquet")["key"])
    if kind == "nullable":
        pd.testing.assert_series_equal(pd.read_parquet("w.parquet")["key"], frame["key"])


@needs_parquet
def test_an_index_is_an_id():
    frame = pd.DataFrame({"x": X}, index=pd.RangeIndex(70, 10, -2, name="key"))
    table = pa.Table.from_pandas(frame)
    for held in frame, pa.concat_tables([table[:7], table[7:]]):
        assert written_ids(held, "key").to_pylist() == frame.index.tolist()
        copies = mmd_dist.mask(held, frame, id="key", masker="random", copies=1)
        assert copies.hidden.shape == (1, ROWS, 1)
        np.testing.assert_array_equal(copies.table["x"], X)
    assert written_ids(frame.reset_index(drop=True), "index").to_pylist() == COUNT.tolist()
    levels = frame.set_index(COUNT % 2, append=True).swaplevel()
    assert written_ids(levels, "key").to_pylist() == frame.index.tolist()


def chunked_dictionaries(labels, kind):
    """Each chunk has a dictionary of its own, with the null among its values."""
    chunks = []
    for part in labels[:11], labels[11:]:
        values = list(dict.fromkeys(part))
        codes = pa.array([values.index(label) for label in part], pa.int8())
        chunks.append(pa.DictionaryArray.from_arrays(codes, pa.array(values, kind)))
    return pa.chunked_array(chunks)


def in_pandas(array):
    return pd.DataFrame({"code": pd.arrays.ArrowExtensionArray(array)})


CATEGORY_FORMS = {
    "dict": lambda labels: {"code": pd.Categorical(labels)},
    "dict of polars": lambda labels: {"code": pl.Series(labels, dtype=pl.Categorical)},
    "dict of pyarrow": lambda labels: {"code": pa.array(labels).dictionary_encode()},
    "enum": lambda labels: pl.DataFrame({"code": pl.Series(labels, dtype=pl.Enum(list("0123")))}),
    "chunks": lambda labels: pa.table({"code": chunked_dictionaries(labels, pa.string())}),
    "views": lambda labels: pa.table({"code": chunked_dictionaries(labels, pa.string_view())}),
    "ArrowDtype": lambda labels: in_pandas(pa.array(labels).dictionary_encode()),
    "ArrowDtype in chunks": lambda labels: in_pandas(
        chunked_dictionaries(labels, pa.string_view())
    ),
}


@pytest.mark.parametrize("form", CATEGORY_FORMS)
def test_categories_of_digits(form):
    labels = [None if i % 7 == 0 else str(i % 4) for i in COUNT]
    plain, test = {"code": labels}, {"code": [0, 2, 2, 3, None] * 6}
    table = CATEGORY_FORMS[form](labels)
    assert weights(table, test) == weights(plain, test, categorical="code") != weights(plain, test)
    options = {"masker": "random", "copies": 1, "keep_original": True}
    copies = mmd_dist.mask(table, test, **options).table["code"]
    found = copies.to_pylist() if hasattr(copies, "to_pylist") else list(copies)
    assert [None if pd.isna(label) else label for label in found[:ROWS]] == labels


def test_string_views():
    words = ["a word of more than twelve bytes", "NA", None] * 10
    test = {"code": words[:2] * 9}
    views = pa.array(words, pa.string_view())
    for table in pa.table({"code": views}), in_pandas(views):
        assert weights(table, test) == weights({"code": words}, test)
        result = mmd_dist.mask(table, test, masker="random", copies=1)
        assert mmd_dist.mmd(table, test).balance.missing_train["code"] == pytest.approx(1 / 3)
        assert len(result.table) == ROWS


def test_a_null_row_of_a_struct_is_missing_throughout():
    is_null = COUNT % 5 == 1
    columns = {"x": X, "word": np.array(["a", "b", "c"] * 10, object)}
    arrays = [pa.array(column) for column in columns.values()]
    rows = pa.StructArray.from_arrays(arrays, list(columns), mask=pa.array(is_null))
    test = pd.DataFrame(columns)[9:]
    expected = pd.DataFrame(columns).mask(pd.Series(is_null), axis=0)
    assert weights(pa.chunked_array([rows[:8], rows[8:]]), test) == weights(expected, test)
    assert weights(rows, test) == weights(expected, test)


def test_periods_durations_and_clocks_have_one_type():
    periods = pd.period_range("2020-01", periods=ROWS, freq="M")
    waits = pd.to_timedelta(COUNT, "h")
    clocks = [datetime.time(i // 2, i) for i in range(ROWS)]
    frame = pd.DataFrame({"month": periods, "wait": waits, "clock": clocks})
    plain = frame.assign(month=periods.start_time, wait=waits.total_seconds())
    plain.to_csv("a.csv", index=False)
    expected = weights("a.csv", plain[9:])
    for table in frame, frame.astype(object), pa.Table.from_pandas(frame):
        assert weights(table, frame[9:]) == expected


def test_a_float16_array_is_known_as_one():
    values = np.c_[X, np.where(COUNT % 3 == 0, -999.9, X)].astype(np.float16)
    result = mmd_dist.mmd(values, values, na=-999.9)
    assert result.balance.missing_train["1"] == pytest.approx(1 / 3)
