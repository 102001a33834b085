"""A table gives the same result however Python holds it."""

import datetime
import decimal

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET
from python_support import pair

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")


def weights(train, test, **options):
    result = mmd_dist.kmm(train, test, keep_report=False, **options)
    return np.asarray(result.weights).tolist()


PANDAS_FORMS = {
    "nullable": lambda f: f.convert_dtypes(),
    "objects": lambda f: f.astype(object).where(f.notna(), None),
    "category": lambda f: f.astype({"city": "category"}),
    "time zone": lambda f: f.assign(
        joined=f.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates": lambda f: f.assign(joined=f.joined.dt.date),
    "periods": lambda f: f.assign(joined=f.joined.dt.to_period("D")),
    "decimals": lambda f: f.assign(age=[decimal.Decimal(str(age)) for age in f.age]),
    "sparse": lambda f: f.astype({"income": pd.SparseDtype(float)}),
    "small integers": lambda f: f.astype({"visits": np.uint8}),
    "bytes": lambda f: f.assign(city=f.city.str.encode("utf-8")),
    "dictionary": lambda f: {name: column.to_numpy() for name, column in f.items()},
    "records": lambda f: f.astype({"city": object}).to_records(index=False),
    "strided": lambda f: f.iloc[np.repeat(np.arange(len(f)), 2)].iloc[::2],
}


@pytest.mark.parametrize("form", PANDAS_FORMS)
def test_pandas_types(form):
    train, test = pair(120)
    assert weights(*map(PANDAS_FORMS[form], (train, test))) == weights(train, test)


def test_nulls_in_every_type_are_missing_cells():
    train, test = (frame.convert_dtypes() for frame in pair(120))
    test = test.astype({"city": "category"})
    for place, name in enumerate(test.columns):
        test.loc[test.index[place::5], name] = None
    missing = mmd_dist.mmd(train, test).balance.missing_test
    np.testing.assert_allclose(missing, test.isna().mean()[missing.index], atol=1e-6)


def as_polars(frame):
    polars = pytest.importorskip("polars")
    return polars.from_arrow(as_pyarrow(frame)).drop("person").cast({"city": polars.Categorical})


def as_pyarrow(frame):
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.Table.from_pandas(frame)
    return pyarrow.concat_tables([table[:7], table[7:]])


@pytest.mark.parametrize("convert", [as_polars, as_pyarrow])
def test_polars_and_pyarrow(convert):
    train, test = pair(120)
    assert weights(convert(train), convert(test)) == weights(train, test)
    copies = mmd_dist.mask(convert(train), test, masker="random", copies=2).table
    expected = mmd_dist.mask(train, test, masker="random", copies=2).table
    assert type(copies) is type(convert(train))
    np.testing.assert_array_equal(copies["income"].to_numpy(), expected.income)
    np.testing.assert_array_equal(copies["age"].to_numpy(), expected.age)


@pytest.mark.skipif(not HAS_PARQUET, reason="built without Parquet")
def test_records_paths_from_home_and_lists_of_tables(tmp_path, monkeypatch):
    train, test = (frame[["age", "city", "y"]] for frame in pair(120))
    assert weights(train.to_dict("records"), test) == weights(train, test)
    monkeypatch.setenv("HOME", str(tmp_path))
    train.to_csv(tmp_path / "train.csv", index=False)
    mmd_dist.kmm("~/train.csv", test, out="~/w.csv")
    assert len(pd.read_csv(tmp_path / "w.csv")) == 120
    for tables in [train, train], [tmp_path / "train.csv"]:
        with pytest.raises(mmd_dist.InputError, match="list of tables"):
            mmd_dist.kmm(tables, test)
    with pytest.raises(mmd_dist.InputError, match="only names a column"):
        mmd_dist.kmm(train, test, target=train.y.to_numpy())


def test_a_parquet_path(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    train, test = pair(120)
    parquet.write_table(as_pyarrow(train), "train.parquet")
    assert weights(tmp_path / "train.parquet", test) == weights(train, test)


@pytest.mark.parametrize("convert", [pd.DataFrame, as_pyarrow])
def test_categories_that_are_numbers_stay_categories(convert):
    train, test = pair(120)
    coded = [convert(frame.astype({"visits": "category"})) for frame in (train, test)]
    assert weights(*coded) == weights(train, test, categorical="visits") != weights(train, test)


ARRAY_FORMS = [
    np.asfortranarray,
    np.ndarray.tolist,
    lambda a: a.astype(">f8"),
    lambda a: a.astype(np.float16),
    lambda a: a.astype(np.int16),
    lambda a: a.astype(np.longdouble),
    lambda a: a.astype(object),
    lambda a: a.astype(str),
    lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    pd.DataFrame,
]


def test_arrays_of_any_type_and_order():
    random = np.random.default_rng(0)
    train, test = (
        random.integers(low, 90, (rows, 3)).astype(float) for low, rows in [(0, 90), (20, 70)]
    )
    expected = weights(train, test)
    assert all(weights(form(train), form(test)) == expected for form in ARRAY_FORMS)
    holes = [np.where(a == 30, np.nan, a) for a in (train, test)]
    assert weights(np.ma.masked_equal(train, 30), np.ma.masked_equal(test, 30)) == weights(*holes)
    assert weights(train, test, na=30) == weights(*holes)


def test_names_need_no_escaping():
    train, test = (frame.rename(columns={"y": "a, b", "age": 7}) for frame in pair(120))
    assert weights(train, test, drop=["a, b", 7]) == weights(*pair(120), drop="y,age")
    assert weights(train, test, target=7) == weights(*pair(120), target="age")


def test_a_nested_column_is_refused_only_if_it_is_used():
    train, test = (frame.assign(tags=[[1, 2]] * len(frame)) for frame in pair(120))
    assert weights(train, test, drop="tags") == weights(*pair(120))
    with pytest.raises(mmd_dist.InputError, match="tags"):
        weights(train, test)


ODD_TABLES = [
    None, 3, "", "absent.csv", "a\0b", b"\xff", object(), [], [[]], [[1, 2], [3]], {"a": 1}, {},
    np.zeros((0, 3)), np.zeros((5, 0)), np.zeros((2,) * 5), np.full((5, 2), np.inf),
    np.ones((5, 2), complex), np.full((3, 2, 2), "a"), np.zeros(4, "V3"), pd.DataFrame(),
    pd.DataFrame(index=range(5)), pd.DataFrame({"a": [None] * 5}),
    pd.DataFrame({"a": [10**400, 1, 2]}, dtype=object),
    pd.DataFrame({"a": pd.Categorical([None] * 5, categories=[])}),
    pd.DataFrame({"\0": ["\udcff", "\0", ""] * 2}, dtype=object),
    pd.DataFrame([[1, 2], [3, 5]], columns=["a", "a"]),
    pd.DataFrame({"a": [datetime.datetime(9999, 1, 1), datetime.time(3), 2.5, None]}),
    pd.DataFrame({"a": pd.to_timedelta([1, None, 3], "D"), "b": pd.cut([1, 5, 9], 2)}),
]  # fmt: skip


def test_odd_tables_give_a_result_or_an_exception():
    refusals = 0
    for table in ODD_TABLES:
        for call in (mmd_dist.kmm, mmd_dist.mmd):
            try:
                assert call(table, table).summary["n_train"] > 0
            except mmd_dist.InputError:
                refusals += 1
    assert 40 <= refusals < 2 * len(ODD_TABLES)
