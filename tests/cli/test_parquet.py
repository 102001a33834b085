"""Parquet files from other writers, and ours in other readers."""

import datetime
import decimal
import shutil
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from frames import as_text, columns_of, customers, weights
from harness import HAS_PARQUET, PROGRAM, refusal, run, summary

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.skipif(not HAS_PARQUET, reason="built without libparquet")


def by_pyarrow(frame, path, **options):
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), path, **options)


def by_pandas(frame, path):
    frame = frame.astype({"city": "category", "visits": "Int16"})
    frame.set_axis(np.arange(len(frame))[::-1] * 3).to_parquet(path)


def by_polars(frame, path):
    pytest.importorskip("polars").from_pandas(frame).write_parquet(path, row_group_size=700)


def by_duckdb(frame, path):
    pytest.importorskip("duckdb").from_arrow(pa.Table.from_pandas(frame)).write_parquet(path)


def as_spark_does(frame, path):
    by_pyarrow(frame, path, use_deprecated_int96_timestamps=True, version="1.0", store_schema=False)


def in_small_groups(frame, path):
    by_pyarrow(frame, path, row_group_size=333, data_page_size=500, data_page_version="2.0")


def with_numbers_as_text(frame, path):
    by_pyarrow(frame.astype(str).where(frame.notna(), None), path)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    frames = customers(2500), customers(400, seed=1)
    paths = folder / "a.csv", folder / "b.csv"
    for frame, path in zip(frames, paths, strict=True):
        frame.to_csv(path, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return frames, weights(*paths)


@pytest.mark.parametrize(
    ("write", "ranks"),
    [
        (by_pandas, 1),
        (by_polars, 3),
        (by_duckdb, 2),
        (as_spark_does, 1),
        (in_small_groups, 3),
        (with_numbers_as_text, 1),
    ],
)
def test_the_weights_are_those_of_the_csv_file(pair, write, ranks):
    (train, test), expected = pair
    write(train, "a.parquet")
    write(test, "b.parquet")
    np.testing.assert_array_equal(weights("a.parquet", "b.parquet", ranks=ranks), expected)


def test_every_usual_codec():
    frame = customers(60)
    codecs = {"spend": "zstd", "visits": "gzip", "city": "brotli", "member": "lz4", "seen": "none"}
    by_pyarrow(frame, "a.parquet", compression=codecs)
    frame.to_csv("a.csv", index=False)
    assert columns_of("a.parquet") == columns_of("a.csv")


def test_a_short_and_wide_row_group():
    values = np.random.default_rng(0).integers(-100, 100, (9001, 501), "i1")
    columns = {"nested": [[1, 2]] * len(values)} | {str(i): x for i, x in enumerate(values.T)}
    pq.write_table(pa.table(columns), "a.parquet", compression="none", use_dictionary=False)
    np.save("a.npy", values)
    assert columns_of("a.parquet", ranks=2)[1:] == columns_of("a.npy")


def test_every_flat_type_is_copied_without_loss():
    day, moment = datetime.date(1899, 12, 31), datetime.datetime(2024, 3, 5, 14, 30, 1, 250000)
    wide = "-" + "1234567890" * 5 + ".12345"
    cases = [
        (pa.int8(), -128, "-128"),
        (pa.uint32(), 2**32 - 1, "4294967295"),
        (pa.int64(), 2**62 + 1, str(2**62 + 1)),
        (pa.uint64(), 2**64 - 1, str(2**64 - 1)),
        (pa.float16(), np.float16(-1.5), "-1.5"),
        (pa.float32(), 0.25, "0.25"),
        (pa.bool_(), False, "false"),
        (pa.decimal128(9, 3), decimal.Decimal("-0.007"), "-0.007"),
        (pa.decimal256(60, 5), decimal.Decimal(wide), wide),
        (pa.date32(), day, "1899-12-31"),
        (pa.date64(), day, "1899-12-31"),
        (pa.timestamp("ms"), moment, "2024-03-05 14:30:01.250000"),
        (
            pa.timestamp("ns", "Asia/Tokyo"),
            1709649001000000007,
            "2024-03-05 14:30:01.000000007+00:00",
        ),
        (pa.time64("us"), moment.time(), "14:30:01.250000"),
        (pa.duration("ms"), -1500, "-1.5"),
        (pa.large_string(), "007", "007"),
        (pa.string_view(), "more than twelve bytes", "more than twelve bytes"),
        (pa.dictionary(pa.int8(), pa.string()), "Größe", "Größe"),
        (pa.binary(), b"\x00\xff", "0x00ff"),
        (pa.binary(2), b"ab", "ab"),
        (pa.uuid(), uuid.UUID(int=2**100).bytes, str(uuid.UUID(int=2**100))),
        (pa.null(), None, ""),
    ]
    arrays = {f"c{i}": pa.array([None, value], kind) for i, (kind, value, _) in enumerate(cases)}
    pq.write_table(pa.table(arrays), "a.parquet")
    found = as_text("a.parquet").to_numpy().tolist()
    assert found == [[""] * len(cases), [text for *_, text in cases]]


def test_the_types_that_duckdb_adds():
    name = str(uuid.UUID(int=12345 << 90))
    query = f"""select '{name}'::uuid u, interval '1 month 2 days 1.5 seconds' i,
        'b'::enum('a', 'b') e, 12.5::decimal(4, 1) d, timestamptz '2024-01-01 01:00+01' t"""
    pytest.importorskip("duckdb").sql(query).write_parquet("a.parquet")
    expected = [name, "2764801.5", "b", "12.5", "2024-01-01 00:00:00+00:00"]
    assert as_text("a.parquet").iloc[0].tolist() == expected


def test_an_index_is_no_feature_but_can_be_the_id():
    frame = customers(50).set_axis(pd.Index([f"k{i}" for i in range(50)], name="key"))
    frame.to_parquet("a.parquet")
    customers(50, seed=1).to_parquet("b.parquet")
    run("kmm", "--train", "a.parquet", "--test", "b.parquet", "--id", "key", "--out", "w.parquet")
    found = pd.read_parquet("w.parquet")
    assert list(found) == ["weight", "key"]
    assert found["key"].tolist() == frame.index.tolist()
    run("mmd", "--train", "a.parquet", "--test", "b.parquet", "--weights", "w.parquet")


def test_a_column_of_nulls_goes_with_any_type():
    frame = customers(50)
    by_pyarrow(frame, "a.parquet")
    by_pyarrow(frame.assign(city=np.nan), "b.parquet")
    frame.assign(city=np.nan).to_csv("b.csv", index=False)
    np.testing.assert_array_equal(weights("a.parquet", "b.parquet"), weights("a.parquet", "b.csv"))


def test_a_nested_column_is_refused_only_if_it_is_used():
    frame = customers(50)
    by_pyarrow(frame, "flat.parquet")
    frame.insert(1, "address", [{"street": "x", "numbers": [1, 2]}] * 50)
    by_pyarrow(frame, "a.parquet")
    pair = ("--train", "a.parquet", "--test", "a.parquet")
    for options in (), ("--categorical", "address"), ("--id", "address"):
        assert "'address': it is nested" in refusal("kmm", *pair, "--out", "w.csv", *options)
    assert "'address': it is nested" in refusal("convert", "a.parquet", "--out", "a.csv")
    found = [column for column in columns_of("a.parquet") if column["name"] != "address"]
    assert found == columns_of("flat.parquet")
    run("mmd", *pair, "--drop", "address")


def damage_page(path, group, column):
    chunk = pq.read_metadata(path).row_group(group).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    content = bytearray(Path(path).read_bytes())
    content[start + chunk.total_compressed_size - 2] ^= 1
    Path(path).write_bytes(content)


def test_columns_that_are_not_used_are_not_read():
    by_pyarrow(customers(200), "a.parquet", write_page_checksum=True)
    damage_page("a.parquet", 0, 1)
    damage_page("a.parquet", 0, 2)
    pair = ("--train", "a.parquet", "--test", "a.parquet")
    run("mmd", *pair, "--drop", "visits,city")
    run("mmd", *pair, "--columns", "spend")
    assert "damaged" in refusal("mmd", *pair, "--drop", "visits")


@pytest.mark.parametrize("ranks", [1, 3])
def test_damage_is_refused_on_any_number_of_ranks(ranks):
    customers(6000).to_csv("a.csv", index=False)
    run("convert", "a.csv", "--out", "a.parquet", ranks=3)
    content = Path("a.parquet").read_bytes()
    damage_page("a.parquet", 2, 0)
    assert "damaged Parquet file" in refusal("inspect", "a.parquet", ranks=ranks)
    for broken in content[:4], content[:-1], content[:100] + content[-2000:]:
        Path("a.parquet").write_bytes(broken)
        assert "Parquet file" in refusal("convert", "a.parquet", "--out", "b.csv", ranks=ranks)
    assert not Path("b.csv").exists()


def readers():
    yield pq.read_table("out.parquet", page_checksum_verification=True).to_pandas()
    yield pytest.importorskip("polars").read_parquet("out.parquet").to_pandas()
    yield pytest.importorskip("duckdb").read_parquet("out.parquet").to_arrow_table().to_pandas()


@pytest.mark.parametrize(("rows", "ranks"), [(140_000, 1), (5000, 3), (2, 3), (0, 2)])
def test_other_readers_open_what_is_written(rows, ranks):
    frame = customers(rows).assign(code=[f"={i % 300}x" for i in range(rows)])
    frame.loc[:0, "city"] = "NA"
    by_pyarrow(frame, "a.parquet")
    run("convert", "a.parquet", "--not-na", "NA", "--out", "out.parquet", ranks=ranks)
    for found in readers():
        pd.testing.assert_frame_equal(
            found, frame, check_dtype=False, check_index_type=False, check_exact=True
        )
    if rows:
        assert columns_of("out.parquet") == columns_of("a.parquet", "--not-na", "NA")
        groups = pq.read_metadata("out.parquet").to_dict()["row_groups"]
        assert max(g["columns"][1]["statistics"]["max"] for g in groups) == frame["visits"].max()


def test_masked_copies_and_predictions():
    train, test = customers(90), customers(90, seed=1)
    by_pyarrow(train, "a.parquet")
    by_pyarrow(test.assign(spend=test["spend"].where(test["visits"] > 20)), "b.parquet")
    pair = ("--train", "a.parquet", "--test", "b.parquet", "--target", "visits")
    run("train", *pair, "--method", "baseline", "--epochs", 1, "--out", "m.h5")
    for job in (
        ("mask", *pair, "--copies", 2, "--masker", "random"),
        ("predict", "--model", "m.h5", "--data", "b.parquet"),
    ):
        run(*job, "--out", "out.csv", ranks=2)
        run(*job, "--out", "out.parquet", ranks=2)
        found = pd.read_parquet("out.parquet")
        expected = pd.read_csv("out.csv", parse_dates=["seen"] if "seen" in found else False)
        pd.testing.assert_frame_equal(found.astype(expected.dtypes), expected, rtol=1e-6)


@pytest.mark.unsanitized("it measures memory")
def test_memory_does_not_grow_with_a_row_group():
    peaks = []
    for rows in 200_000, 3_000_000:
        values = np.random.default_rng(0).random(rows)
        table = pa.table({"a": values, "b": values})
        pq.write_table(table, "a.parquet", row_group_size=rows, use_dictionary=False)
        peaks.append(summary("convert", "a.parquet", "--out", "b.parquet")["peak_bytes_per_rank"])
    assert peaks[1] < peaks[0] + 12e6


def test_without_the_module_other_formats_work_and_parquet_says_what_to_install():
    Path("elsewhere").mkdir()
    alone = shutil.copy(PROGRAM, "elsewhere")
    customers(9).to_csv("a.csv")
    customers(9).to_parquet("a.parquet")
    for source, out, code in ("csv", "h5", 0), ("parquet", "h5", 2), ("csv", "parquet", 2):
        command = [alone, "convert", f"a.{source}", "--out", f"b.{out}"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode, "libparquet" in result.stderr) == (code, code == 2)
