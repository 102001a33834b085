"""Folders and globs of part files, against the same rows in one file."""

import gzip
import resource
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from frames import as_text, columns_of, customers, weights
from harness import HAS_PARQUET, refusal, run, summary

CUTS = [0, 1, 1, 3, 40, 1200, *range(1300, 2501, 100)]


def needs_parquet():
    pytest.importorskip("pyarrow")
    if not HAS_PARQUET:
        pytest.skip("built without libparquet")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def as_csv(frame, path):
    frame.to_csv(f"{path}.csv", index=False)


def as_gzipped_german(frame, path):
    frame.to_csv(f"{path}.csv.gz", sep=";", decimal=",")


def as_parquet(frame, path):
    """Types vary, as they do when each part was made alone."""
    needs_parquet()
    visits = ["int64", "float32", "str"][len(frame) % 3]
    frame.astype({"visits": visits}).to_parquet(f"{path}.parquet", index=len(frame) % 2 == 1)


def as_hdf5(frame, path):
    with h5py.File(f"{path}.h5", "w", track_order=True) as file:
        for name, values in frame.items():
            is_text = name in ("city", "seen")
            texts = values.astype(str).where(values.notna(), "").str.encode("utf-8")
            file[name] = np.array(texts.tolist(), "S30") if is_text else values


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    frame = customers(CUTS[-1])
    frame.loc[:39, "city"] = None
    frame.to_csv(folder / "a.csv", index=False)
    customers(400, seed=1).to_csv(folder / "b.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return frame, folder / "b.csv", weights("a.csv", "b.csv")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("save", [as_csv, as_gzipped_german, as_parquet, as_hdf5])
def test_the_weights_are_those_of_one_csv_file(whole, save, ranks):
    frame, test, expected = whole
    write({"a/_SUCCESS": "", "a/.part-0.crc": "x", "a/_temporary/part-0": "x"})
    for number, (first, end) in enumerate(zip(CUTS, CUTS[1:], strict=False)):
        order = frame.columns[:: -1 if number > 6 else 1]
        save(frame[first:end][order], f"a/part-{number:02}")
    np.testing.assert_array_equal(weights("a", test, ranks=ranks), expected)


@pytest.mark.parametrize(
    "parts",
    [
        ["x,y\n1,5\n2,6\n", "x,y\nV57,7\nE8,8\nV1,9\n"],
        ["x,y\n01/02/2024,1\n03/02/2024,2\n", "x,y\n25/02/2024,3\n"],
        ['x,y\n"1,234",1\n"2,345",1\n', 'x,y\n"1,5",1\n'],
        ["x,y\n,1\n,2\n", "x,y\ntrue,1\n", "", "x,y\n"],
        ["x,y\n7,1\n8,1\n", "x,y\n007,2"],
        ["1,2,\n3,4,\n", "5,6,7\n"],
    ],
)
def test_types_come_from_all_parts(parts):
    write({f"a/{i}.csv": text for i, text in enumerate(parts)})
    write({"a.csv": parts[0] + "".join(text.removeprefix("x,y\n") for text in parts[1:])})
    assert columns_of("a", ranks=2) == columns_of("a.csv")
    pd.testing.assert_frame_equal(as_text("a"), as_text("a.csv"))


def test_trailing_delimiters_make_no_feature():
    write({"a/1.csv": "x,y,\n1,2,\n3,5,\n", "a/2.csv": "x,y,\n4,4,\n", "b.csv": "x,y\n1,2\n3,4\n"})
    assert summary("mmd", "--train", "a", "--test", "b.csv")["inputs"]["columns"] == 2


def test_hive_folders_are_columns():
    write(
        {
            "a/year=2023/city=S%C3%A3o%2FPaulo/0.csv": "x,y\n1,0\n2,0\n",
            "a/year=2024/city=Oslo/0.csv": "x,y\n3,0\n",
            "a/year=2024/city=__HIVE_DEFAULT_PARTITION__/0.csv": "x,y\n4,0\n",
        }
    )
    expected = {
        "x": ["1", "2", "3", "4"],
        "y": ["0"] * 4,
        "year": ["2023", "2023", "2024", "2024"],
        "city": ["São/Paulo", "São/Paulo", "Oslo", ""],
    }
    for path, ranks in ("a/", 1), ("a/year=*", 3), ("a/**/*.csv", 1):
        assert as_text(path, ranks=ranks).to_dict("list") == expected
    assert [column["type"] for column in columns_of("a")] == ["number"] * 3 + ["text"]
    assert list(as_text("a/year=2023")) == ["x", "y", "city"]


def test_partitions_by_other_writers():
    needs_parquet()
    frame = customers(200).sort_values(["member", "visits"], ignore_index=True)[["spend", "member"]]
    frame.to_parquet("pandas", partition_cols=["member"], index=False)
    pytest.importorskip("polars").from_pandas(frame).write_parquet("polars", partition_by="member")
    table = pytest.importorskip("duckdb").read_parquet("polars/*/*", hive_partitioning=False)
    table.write_parquet("duckdb", partition_by=["member"])
    frame.to_csv("a.csv", index=False)
    for folder in "pandas", "polars", "duckdb":
        assert columns_of(folder) == columns_of("a.csv")


def test_globs():
    write(
        {f"{name}.csv": f"x,y\n{i},0\n{i},0\n" for i, name in enumerate(["p9", "p10", "q", "[q]"])}
    )
    for pattern, rows in ("p*.csv", "1100"), ("./?.csv", "22"), ("[q].csv", "33"):
        assert "".join(as_text(pattern)["x"]) == rows
    for i in range(2):
        with h5py.File(f"p{i}.h5", "w") as file:
            file["train"], file["test"] = np.full((3, 2), i), np.zeros((1, 2))
    assert "".join(as_text("p*.h5:/train")["0"]) == "000111"
    assert "no file matches" in refusal("inspect", "r*.csv")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("3.csv", "x,z\n1,2\n", "a/3.csv has the column 'z' where a/1.csv has 'y'"),
        ("3.csv", "x,y,z\n1,2,3\n", "'z' is in a/3.csv but not in a/1.csv"),
        ("3.csv", "1,2\n3,4\n", "but a/3.csv has none"),
        ("3.csv", "x,y\n1,2\n1,2\n3\n", "a/3.csv, line 4"),
        ("3.csv", "x,y\n1,2\n1,oops\n", "row 2 of 3.csv holds 'oops'"),
        ("3.csv", "x,y\n1,2\n1,inf\n", "row 2 of 3.csv is infinite"),
        ("k=1/3.csv", "x,y\n1,2\n", "a/k=1/3.csv is not under the same key=value folders"),
        ("_delta_log/0.json", "{}", "Delta Lake"),
        ("metadata/v1.metadata.json", "{}", "Iceberg"),
    ],
)
def test_a_part_that_differs_is_named(name, text, words):
    write({f"a/{i}.csv": "x,y\n1,2\n3,4\n5,6\n" for i in (1, 2)} | {f"a/{name}": text})
    assert words in refusal("mmd", "--train", "a", "--test", "a/1.csv", ranks=len(words) % 2 + 1)


def test_empty_gzipped_parts_are_skipped():
    Path("a").mkdir()
    for number, content in enumerate([b"", b"x\n1\n2\n", b"", b"x\n3\n4\n"]):
        Path(f"a/{number}.csv.gz").write_bytes(gzip.compress(content))
    assert summary("inspect", "a", ranks=2)["table"]["rows"] == 4
    assert "glob in quotes" in refusal("inspect", "a/1.csv.gz", "a/3.csv.gz")


def test_parts_of_another_format_or_cut_short_are_named():
    write({"a/1.csv": "x,y\n1,2\n3,4\n"})
    np.save("a/2.npy", np.eye(2))
    assert "the format of a/2.npy is npy" in refusal("inspect", "a")
    Path("a/2.npy").write_bytes(gzip.compress(b"x,y\n1,2\n")[:-5])
    assert "a/2.npy is a damaged gzip file" in refusal("inspect", "a", ranks=3)
    np.save("a/2.npy", np.eye(2))
    Path("a/1.csv").write_text("")
    assert "a/1.csv is empty" in refusal("inspect", "a")
    Path("empty").mkdir()
    assert "without part files" in refusal("inspect", "empty")


def test_an_output_cannot_join_or_replace_the_parts():
    write({f"a/{i}.csv": "x,y\n1,2\n3,4\n" for i in (1, 2)} | {"kept.csv": "x,y\n5,6\n"})
    Path("link").symlink_to("a")
    Path("a/3.csv").symlink_to("../kept.csv")
    for source, out in ("a", "a/new.h5"), ("a/*.csv", "link/new.csv"), ("a", "kept.csv"):
        assert "among the parts" in refusal("convert", source, "--out", out)
    run("convert", "a/*.csv", "--out", "a/new.h5")
    run("convert", "a/*.csv", "--out", "a/_all.csv")


def test_a_thousand_parts_need_few_open_files():
    write({f"a/part-{i:03}.csv": f"x,y\n{i},a\n{i},b\n" for i in range(1000)})
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    run("convert", "a", "--out", "a.csv", preexec_fn=limit)
    assert pd.read_csv("a.csv")["x"].tolist() == np.arange(1000).repeat(2).tolist()


@pytest.mark.parametrize("source", ["a/1.npy", "a", "b/1.h5", "b"])
def test_integers_that_a_double_would_round_keep_their_digits(source):
    parts = [np.array([1, 2, 3]), np.array([4, 2**60 + 1, 6], ">i8")]
    Path("a").mkdir()
    Path("b").mkdir()
    for k, values in enumerate(parts):
        np.save(f"a/{k}.npy", values)
        with h5py.File(f"b/{k}.h5", "w") as file:
            file["id"] = values
    run("convert", source, "--out", "out.csv", ranks=2)
    expected = parts[1] if "." in source else np.concatenate(parts)
    assert Path("out.csv").read_text().split()[1:] == [str(value) for value in expected]
