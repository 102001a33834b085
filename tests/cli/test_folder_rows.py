"""A folder's results meet the rows that other tools read, and stored weights find their rows."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET, refusal, run, summary

needs_parquet = pytest.mark.skipif(not HAS_PARQUET, reason="built without libparquet")
NATURAL = [f"-p{k}.csv" for k in range(12)]
WEIGH = ["kmm", "--train", "a", "--test", "b.csv"]
COMPARE = ["mmd", "--train", "a", "--test", "b.csv", "--columns", "x", "--sigma", 1]


def read(path):
    if path.endswith(".h5"):
        with h5py.File(path) as file:
            columns = sorted(file.values(), key=lambda column: column.attrs["position"])
            return pd.DataFrame(
                {c.attrs["column"]: c.asstr()[:] if c.dtype.kind == "S" else c[:] for c in columns}
            )
    return pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)


def write_folder(id_name="key"):
    """Returns what pandas reads from its parts, one of which has a row of bare delimiters."""
    random = np.random.default_rng(0)
    Path("a").mkdir()
    for k, name in enumerate(NATURAL):
        x = random.normal(size=20 + k).round(3)
        text = "".join(f"{value},r{k}_{i}\n" for i, value in enumerate(x))
        Path("a", name).write_text(f"x,{id_name}\n" + ",\n" * (k == 10) + text)
    pd.DataFrame({"x": random.normal(0.6, 1, 300)}).to_csv("b.csv", index=False)
    parts = {name: pd.read_csv(f"a/{name}") for name in sorted(NATURAL)}
    return pd.concat(parts, names=["file", "line"]).reset_index()


def with_weights(rows):
    keys = {"part": rows.file, "row": rows.line}
    return pd.DataFrame({"weight": np.exp(0.6 * rows.x), "key": rows.key} | keys)


def mmd2_in_one_file(rows):
    kept = rows.dropna()
    kept[["x"]].to_csv("one.csv", index=False)
    np.save("one.npy", np.exp(0.6 * kept.x))
    return summary("mmd", "--train", "one.csv", *COMPARE[3:], "--weights", "one.npy")["mmd2"]


@needs_parquet
def test_parts_come_in_the_order_of_pandas_pyarrow_and_polars():
    names = "a-b/x a/x a.b a/b/x a/b a/b-c/x a0 B é z10 z2".split()  # noqa: SIM905
    for name in names:
        Path("a", name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"name": [name]}).to_parquet(f"a/{name}.parquet")
    run("convert", "a", "--out", "all.csv", ranks=2)
    ours = read("all.csv").name.tolist()
    assert ours == pd.read_parquet("a").name.tolist()
    assert (
        ours == pytest.importorskip("pyarrow.dataset").dataset("a").to_table()["name"].to_pylist()
    )
    assert ours == pytest.importorskip("polars").read_parquet("a")["name"].to_list()


@needs_parquet
def test_the_weights_of_twelve_partitions_fit_the_rows_of_pandas_and_duckdb():
    random = np.random.default_rng(1)
    month = np.arange(3000) % 12 + 1
    train, test = (
        pd.DataFrame({"x": random.normal(mean, 1, 3000), "month": month}) for mean in (0, 0.6)
    )
    train.to_parquet("a", partition_cols=["month"])
    test.to_csv("b.csv", index=False)
    run(*WEIGH, "--out", "w.parquet")
    found, x = read("w.parquet"), pd.read_parquet("a").x
    truth = np.exp(0.6 * x) / np.exp(0.6 * x).mean()
    assert np.mean((found.weight - truth) ** 2) < 0.1 * truth.var()
    query = "select filename[3:] as part, file_row_number as row from read_parquet('a/*/*')"
    theirs = pytest.importorskip("duckdb").sql(query).fetchall()
    assert list(zip(found.part, found.row, strict=True)) == theirs


@pytest.mark.parametrize(
    "out, id_name, ranks",
    [
        ("w.csv", "row", 3),
        ("w.h5", "part", 2),
        pytest.param("w.parquet", "key", 1, marks=needs_parquet),
    ],
)
def test_weights_name_their_part_and_row_and_are_read_back(out, id_name, ranks):
    rows = write_folder(id_name)
    written = run(*WEIGH, "--id", id_name, "--out", out, ranks=ranks)
    assert "needs no flag" not in written.stderr
    found = read(out)
    part, row = (f"{name}.1" if name == id_name else name for name in ("part", "row"))
    assert list(found) == ["weight", id_name, part, row]
    assert found[part].str.removeprefix("'").tolist() == rows.file.tolist()
    assert found[row].tolist() == rows.line.tolist()
    assert found[id_name].fillna("").tolist() == rows[id_name].fillna("").tolist()
    result = summary(*COMPARE, "--weights", out, ranks=ranks)
    assert result["mmd2"] < 0.002


def test_predictions_name_their_part_and_row_even_for_a_lone_part():
    rows = write_folder()
    pd.DataFrame({"x": range(40), "y": range(40)}).to_csv("t.csv", index=False)
    flags = ["--target", "y", "--steps", 5, "--method", "baseline", "--fail-on", "never"]
    run("train", "--train", "t.csv", "--test", "t.csv", *flags, "--out", "m.h5")
    for source, expected in ("a", rows), ("a/*10.csv", rows[rows.file == "-p10.csv"]):
        run("predict", "--model", "m.h5", "--data", source, "--out", "p.h5", ranks=2)
        found = read("p.h5")
        assert list(found) == ["prediction", "part", "row"]
        assert found.part.tolist() == expected.file.tolist()
        assert found.row.tolist() == expected.line.tolist()
        assert found.prediction.isna().tolist() == expected.x.isna().tolist()


def test_weights_in_any_order_that_they_show_find_their_rows():
    rows = write_folder()
    expected, weights = mmd2_in_one_file(rows), with_weights(rows)
    natural = weights.sort_values("part", key=lambda names: names.map(NATURAL.index), kind="stable")
    for stored, flags, ranks in [
        (weights.sample(frac=1, random_state=0), [], 3),
        (natural.dropna()[["weight", "key"]], [], 2),
        (weights[["weight", "key"]].fillna({"weight": 0}), [], 1),
        (natural[["weight"]].fillna(0), ["--part-order", "natural"], 2),
        (weights[["weight"]].fillna(0), ["--part-order", "bytes"], 1),
    ]:
        stored.to_csv("w.csv", index=False)
        result = summary(*COMPARE, "--weights", "w.csv", *flags, ranks=ranks)
        assert result["mmd2"] == pytest.approx(expected, rel=1e-5)


def test_weights_for_other_rows_or_of_unknown_order_are_refused():
    weights = with_weights(write_folder()).fillna({"weight": 0})
    for stored, flag, words in [
        (weights.replace({"-p3.csv": "q.csv"}), "--weights", "'q.csv', which a lacks"),
        (weights.assign(row=weights.row + 1), "--train-weights", "counted from 0"),
        (weights.assign(row=weights.row.clip(1)), "--weights", "no weight for row 1 of -p0.csv"),
        (weights[::-1].assign(key=weights.key.to_numpy()), "--weights", "its 'key' is"),
        (weights[["weight"]], "--train-weights", "--part-order"),
    ]:
        stored.to_csv("w.csv", index=False)
        assert words in refusal(*COMPARE, flag, "w.csv", ranks=len(words) % 2 + 1)
    assert "--part-order" in refusal(
        "mmd", "--train", "b.csv", "--test", "a", "--columns", "x", "--test-weights", "w.csv"
    )


def test_labels_in_a_file_of_their_own_need_their_order_named():
    rows = write_folder().sort_values("file", key=lambda f: f.map(NATURAL.index), kind="stable")
    np.save("y.npy", 3 * rows.x.dropna())
    command = ["train", *WEIGH[1:], "--columns", "x", "--target", "y.npy", "--out", "m.h5"]
    assert "--part-order" in refusal(*command)
    run(*command, "--part-order", "natural", "--method", "baseline", "--steps", 200, ranks=2)
    run("predict", "--model", "m.h5", "--data", "b.csv", "--out", "p.csv")
    assert np.corrcoef(read("p.csv").prediction, read("b.csv").x)[0, 1] > 0.98


def test_bare_weights_open_where_both_orders_agree():
    rows = write_folder()
    rows = rows[rows.file.str.len() == len("-p0.csv")]
    with_weights(rows)[["weight"]].to_csv("w.csv", index=False)
    result = summary("mmd", "--train", "a/-p?.csv", *COMPARE[3:], "--weights", "w.csv")
    assert result["mmd2"] == pytest.approx(mmd2_in_one_file(rows), rel=1e-5)
