"""Tables as users have them, through inspect, convert and kmm."""

import csv
import gzip
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary

MATRIX = np.random.default_rng(0).integers(0, 100, (9, 3))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def people(rows=30, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Größe": random.normal(seed, 1, rows),
            "city": random.choice(["Oslo", "São Paulo", "None"], rows),
            "age": random.integers(18, 90, rows),
            "member": random.choice([True, False], rows),
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 99, rows), "D"),
        }
    )
    frame.loc[3, ["Größe", "city"]] = np.nan
    return frame


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def read_exactly(path):
    return pd.read_csv(
        path, float_precision="round_trip", keep_default_na=False, na_values="", low_memory=False
    )


def as_read(path, *options, ranks=1):
    run("convert", path, "--out", "read.csv", *options, ranks=ranks)
    return read_exactly("read.csv")


def weights(train, test, *options, ranks=1):
    run("kmm", "--train", train, "--test", test, "--out", "w.h5", *options, ranks=ranks)
    with h5py.File("w.h5") as file:
        return file["weights"][:]


def kmm_refusal(train, test, *options, **more):
    return refusal("kmm", "--train", train, "--test", test, "--out", "w.h5", *options, **more)


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return path


@pytest.mark.parametrize("dtype", ["u1", ">i2", "u8", "f2", ">f8", "g"])
def test_matrices_of_any_type(dtype):
    np.save("a.npy", np.asfortranarray(MATRIX.astype(dtype)))
    for path in save("a.h5", data=MATRIX.astype(dtype), labels=np.arange(9)), "a.npy":
        np.testing.assert_array_equal(as_read(path), MATRIX)


def save_columns(frame):
    with h5py.File("a.h5", "w", track_order=True) as file:
        group = file.create_group("study/table", track_order=True)
        for name, column in frame.astype({"joined": str}).fillna({"city": ""}).items():
            dtype = h5py.string_dtype() if column.dtype == object else column.dtype
            group.create_dataset(name, data=column, dtype=dtype, chunks=(7,), compression="gzip")


def save_records(frame):
    text = frame.astype({"joined": str}).fillna({"city": "NA"})
    types = {"city": h5py.string_dtype(), "joined": "S10"}
    save("a.h5", records=text.to_records(index=False, column_dtypes=types))


def save_npy_records(frame):
    with open("a.h5", "wb") as file:  # the content decides, not the name
        np.save(file, frame.fillna({"city": ""}).to_records(False, {"city": "U12"}))


def save_converted(frame):
    frame.to_csv("a.csv", sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16")
    run("convert", "a.csv", "--out", "a.h5", ranks=2)


SAVERS = {
    "columns": save_columns,
    "records": save_records,
    "npy records": save_npy_records,
    "converted": save_converted,
    "pandas table": lambda frame: frame.to_hdf("a.h5", "t", format="table", complevel=3),
    "pandas categories": lambda frame: frame.astype({"city": "category"}).to_hdf(
        "a.h5", "t", format="table", data_columns=["age"]
    ),
    "pandas fixed": lambda frame: frame.pop("city").empty or frame.to_hdf("a.h5", "t"),
}


@pytest.mark.parametrize("layout", SAVERS)
def test_mixed_tables_in_every_layout(layout):
    frame = people()
    SAVERS[layout](frame)
    found = as_read("a.h5", ranks=3 if layout in ("columns", "pandas table") else 1)
    found = found.drop(columns="Unnamed: 0", errors="ignore")
    pd.testing.assert_frame_equal(found, frame.astype({"joined": str}), check_exact=True)


def test_matlab_stores_the_transpose():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        for name, values in {"X": MATRIX.T, "s/a": MATRIX.T[:1], "s/b": MATRIX.T[1:2]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("int64")
    with open("a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    np.testing.assert_array_equal(as_read("a.mat", ranks=2), MATRIX)
    np.testing.assert_array_equal(as_read("a.mat:/s"), MATRIX[:, :2])


def test_images_keep_their_shape():
    images = np.arange(48, dtype="u1").reshape(4, 2, 3, 2)
    header = bytes([0, 0, 8, 4]) + np.array(images.shape, ">u4").tobytes()
    with gzip.open("a.gz", "wb") as file:
        file.write(header + images.tobytes())
    assert summary("convert", "a.gz", "--out", "a.h5")["table"]["image"] == [2, 3, 2]
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal(file["data"], images)


def test_convert_loses_nothing():
    rows = [
        ["code", "big", "x", "land"],
        ["007", "9007199254740993", "0.1", "NA"],
        ["8", "1", "", "=1"],
    ]
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    run("convert", "a.csv", "--out", "a.h5", "--not-na", "NA")
    run("convert", "a.h5", "--out", "b.csv", "--keep-formulas")
    assert rows_of("b.csv") == rows


@pytest.mark.parametrize(
    ("values", "dtype"),
    [(MATRIX, "f4"), (MATRIX / 10, "f8"), (MATRIX / 4, "f4"), (MATRIX * 0 + 1e30, "f8")],
)
def test_numbers_convert_to_the_narrowest_matrix(values, dtype):
    pd.DataFrame(values, columns=["a", "b", "é"]).to_csv("a.csv", index=False)
    run("convert", "a.csv", "--out", "a.h5")
    with h5py.File("a.h5") as file:
        assert file["data"].dtype == dtype
        assert list(file["data"].attrs["columns"]) == ["a", "b", "é"]
        np.testing.assert_array_equal(file["data"], values)


def test_many_column_names_survive():
    frame = pd.DataFrame(np.eye(2, 5000)).add_prefix("gene ")
    frame.to_csv("a.csv", index=False)
    run("convert", "a.csv", "--out", "a.h5")
    assert list(as_read("a.h5")) == list(frame)


def test_a_wide_mixed_table_is_stored_in_blocks():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1200))).add_prefix("gene ")
    frame.insert(7, "tissue", ["liver", None, "lung", "skin", "a much longer name"])
    frame.insert(900, "sex", list("fmmff"))
    frame.insert(901, "alive", [True, False, True, True, False])
    frame.to_csv("a.csv")
    run("convert", "a.csv", "--out", "a.h5", ranks=2)
    pd.testing.assert_frame_equal(as_read("a.h5", ranks=3), read_exactly("a.csv"), check_exact=True)
    with h5py.File("a.h5", "r+") as file:
        assert file.attrs["format_version"] == 2
        np.testing.assert_array_equal(file["blocks/0"][:, 1:], frame.filter(like="gene"))
        file["column_blocks"][:9] = file["column_blocks"][:9][::-1]
    assert "checksum" in refusal("inspect", "a.h5")


def test_formulas_are_neutralised_and_ids_are_not():
    formulas, plain = ["=1+1", "@SUM(A1)", "+A1*2", "-cmd|x"], ["+ve", "-5", "007", "a-b", "+/-"]
    pd.DataFrame({"key": formulas + plain, "x": range(9)}).to_csv("a.csv", index=False)
    result = run("kmm", "--train", "a.csv", "--test", "a.csv", "--id", "key", "--out", "w.csv")
    assert "4 text cells" in result.stderr
    assert "--keep-formulas" in result.stderr
    assert list(pd.read_csv("w.csv")["key"]) == ["'" + text for text in formulas] + plain


@pytest.mark.parametrize("name", ["SQLite format 3", "ARROW1", "PK\3\4", "\ufeffa"])
def test_our_csv_is_never_taken_for_another_format(name):
    rows = [[name, "x"], ["a\x0fb", "1"], ["c", "2"]]
    with open("a.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    run("convert", "a.csv", "--out", "b.csv")
    run("convert", "b.csv", "--out", "c.csv")
    assert rows_of("c.csv") == rows


def test_inspect_describes_each_column():
    frame = people()
    frame.to_csv("a.csv", sep="|", encoding="cp1252")
    found = summary("inspect", "a.csv", "--encoding", "windows-1252", ranks=2)
    assert (
        found["table"].items() >= {"rows": 30, "delimiter": "|", "encoding": "windows-1252"}.items()
    )
    index, size, city, _, member, joined = found["columns"]
    assert index["index"]
    assert (size["name"], size["max"], size["missing_rate"]) == (
        "Größe",
        frame["Größe"].max(),
        1 / 30,
    )
    assert {level["level"]: level["rows"] for level in city["commonest"]} == dict(
        frame.city.value_counts()
    )
    assert (member["type"], joined["min"]) == ("boolean", str(frame.joined.min().date()))
    assert "3 levels" in run("inspect", "a.csv", "--encoding", "cp1252").stdout


def test_guesses_are_said(tmp_path):
    (tmp_path / "a.csv").write_text("Sales\n\nshop,units\na,1\n,\nb,2\nTotal,3\n")
    (warning,) = summary("inspect", "a.csv", ranks=2)["warnings"]
    assert all(words in warning for words in ["line 3", "1 empty row", "1 row of totals"])


def test_spelling_order_and_ranks_change_no_weight():
    train, test = people(), people(40, 1)
    train.to_csv("a.csv", index=False)
    test.to_csv("b.csv", index=False)
    messy = test.iloc[:, ::-1].rename(
        columns=lambda name: f" {name.title().swapcase()} " if name.isascii() else name
    )
    messy.to_csv("c.csv.gz", sep="\t", decimal=",", na_rep="-999", date_format="%m/%d/%Y")
    sampled = ("--kernel", "gaussian", "--method", "evfkmm", "--sample-size", 10)
    np.testing.assert_array_equal(
        weights("a.csv", "b.csv", *sampled),
        weights("a.csv", "c.csv.gz", "--na", "-999", *sampled, ranks=3),
    )


def test_levels_and_ids_are_reported():
    for path, cities in ("a.csv", "aaaabbbcde"), ("b.csv", "aaaabbbbzz"):
        pd.DataFrame({"row": range(30), "city": list(cities * 3)}).to_csv(path, index=False)
    found = summary(
        "kmm", "--train", "a.csv", "--test", "b.csv", "--out", "w.h5", "--max-levels", 4
    )
    assert found["inputs"]["features"] == 4
    assert found["inputs"]["test_only_levels"] == [
        {"column": "city", "levels": 1, "share_of_rows": 0.2, "commonest": "z"}
    ]
    assert "'row' (an id)" in found["warnings"][0]
    assert "the 3 rarest" in found["warnings"][1]


@pytest.mark.parametrize("twin", ["ZÜRICH", "Zu\u0308rich", "Zürich.", "\uff3aürich"])
def test_levels_that_look_alike_are_one(twin):
    for path, city in ("a.csv", "Zürich"), ("b.csv", twin):
        pd.DataFrame({"city": [city, "Bern"] * 3}).to_csv(path, index=False)
    found = summary("kmm", "--train", "a.csv", "--test", "b.csv", "--out", "w.h5")
    assert found["inputs"]["features"] == 2 and "in two ways" in found["warnings"][0]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (
            lambda f: f.rename(columns={"age": "ages"}),
            [],
            ["'age' is in a.csv", "'ages'", "--drop"],
        ),
        (lambda f: f.assign(extra=1), [], ["'extra' is in b.csv but not in a.csv"]),
        (
            lambda f: f.assign(age=f.age.mask(f.index == 6, "refused")),
            [],
            ["row 7 holds 'refused'"],
        ),
        (lambda f: f.assign(age="old"), [], ["numbers in a.csv but text in b.csv"]),
        (lambda f: f.assign(joined=5), [], ["numbers in b.csv but dates in a.csv"]),
        (
            lambda f: f.assign(age=np.where(f.index == 20, np.inf, 1)),
            [],
            ["'age': row 21 is infinite"],
        ),
        (lambda f: f.assign(age=f.age * 1e200), [], ["too large"]),
        (lambda f: f[:0], [], ["b.csv has no rows"]),
        (lambda f: f, ["--drop", "citty"], ["did you mean 'city'"]),
    ],
)
def test_columns_that_do_not_fit(change, options, words):
    people().to_csv("a.csv", index=False)
    change(people()).to_csv("b.csv", index=False)
    message = kmm_refusal("a.csv", "b.csv", *options)
    assert all(word in message for word in words), message


def save_lzf():
    with h5py.File("a", "w") as file:
        file.create_dataset("x", data=np.zeros((99, 9)), compression="lzf")


def save_bytes(content):
    with open("a", "wb") as file:
        file.write(content)


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (save_lzf, "'lzf'"),
        (lambda: people().to_hdf("a", "t"), "format='table'"),
        (lambda: save("a", train=MATRIX, test=MATRIX), "several tables (/test, /train)"),
        (lambda: save("a", x=[1, 2], y=[1]), "differ in length"),
        (lambda: save("a", x=MATRIX * 1j), "complex"),
        (lambda: save_bytes(b"ARROW1\0\0"), "read_feather"),
        (lambda: save_bytes(b"PK\3\4" + bytes(26) + b"docProps/app.xml"), "read_excel"),
        (lambda: save_bytes(b"a,b\n1,\0\n"), "zero byte"),
        (lambda: save_bytes(b"1," * 300000 + b"1\n"), "200,000 columns"),
        (lambda: save_bytes(b"a,b\n" + b"x" * (17 << 20)), "16 MiB"),
    ],
)
def test_what_cannot_be_read_says_why(make, words):
    make()
    assert words in refusal("inspect", "a")


def test_too_many_levels_are_refused():
    np.save("a.npy", np.arange(1_000_001))
    assert "1,000,000 different" in kmm_refusal("a.npy", "a.npy", "--categorical", "0")


def test_a_job_that_cannot_fit_says_its_size():
    np.save("a.npy", np.arange(1_000_000) % 100_000)
    # Two float64 matrices of a million rows and columns.
    assert "needs 16 TB" in kmm_refusal("a.npy", "a.npy", "--solver", "ipm", code=1)


def whole_file(kind):
    values = np.random.default_rng(0).integers(0, 255, (400, 6), dtype="u1")
    text = pd.DataFrame(values).add_prefix("c").to_csv(index=False).encode()
    if kind == "h5":
        with h5py.File("a", "w") as file:
            file.create_dataset("x", data=values // 64, compression="gzip", chunks=(400, 6))
    elif kind == "npy":
        with open("a", "wb") as file:
            np.save(file, values)
    else:
        idx = bytes([0, 0, 8, 2, 0, 0, 1, 144, 0, 0, 0, 6]) + values.tobytes()
        return {"csv": text, "gz": gzip.compress(text), "idx": idx}[kind]
    with open("a", "rb") as file:
        return file.read()


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", ["csv", "gz", "npy", "idx", "h5"])
def test_cut_and_corrupt_files(kind, ranks, tmp_path):
    whole = whole_file(kind)
    at = {"npy": 20, "idx": 6}.get(kind, len(whole) - 60)
    for damaged in whole[:-12], whole[:at] + bytes(8) + whole[at + 8 :]:
        save_bytes(damaged)
        refusal("convert", "a", "--out", "out.h5", ranks=ranks, timeout=120)
        assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_string_that_points_nowhere(ranks):
    with h5py.File("a", "w") as file:
        at = file.create_dataset("s", data=["x", "y"], dtype=h5py.string_dtype()).id.get_offset()
    with open("a", "r+b") as file:
        file.seek(at + 12)
        file.write(b"\xff" * 4)
    assert "damaged" in refusal("inspect", "a", ranks=ranks, timeout=120)


@pytest.mark.parametrize("name", ["index", "Unnamed: 0"])
def test_an_unnamed_index_can_be_the_id(name):
    pd.DataFrame({"x": [0.5, 1.5, 4]}, index=[7, 3, 5]).to_csv("a.csv")
    run("kmm", "--train", "a.csv", "--test", "a.csv", "--id", name, "--out", "w.csv")
    assert list(pd.read_csv("w.csv")["index"]) == [7, 3, 5]


def test_a_heap_of_strings_that_never_ends(tmp_path):
    whole = (tmp_path / save("a", s=np.array(["x", "y"], h5py.string_dtype()))).read_bytes()
    at = whole.index(b"GCOL") + 16
    save_bytes(whole[:at] + bytes(16) + whole[at + 16 :])
    assert "damaged" in refusal("inspect", "a", timeout=300)


def test_csv_spectrum(shared_data):
    paths = sorted((shared_data / "csv-spectrum/csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        run("convert", path, "--out", "a.csv")
        names, *rows = rows_of("a.csv")
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert [dict(zip(names, row, strict=True)) for row in rows] == expected, path.name


@pytest.mark.parametrize("name", ["bike/hour.csv", "nhanes/nhanes_raw.csv.gz"])
def test_public_data_is_read_as_pandas_reads_it(shared_data, name):
    expected = read_exactly(shared_data / name)
    pd.testing.assert_frame_equal(as_read(shared_data / name, ranks=2), expected, check_exact=True)
