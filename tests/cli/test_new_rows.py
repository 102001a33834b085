"""A model reads new rows as it read its training table, whatever else their file holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# In each column, some cells would be read another way without the rest.
CELLS = {
    "amount": ["1.250", "2.500", "0,5", "3", "-999"],
    "ratio": ["1,250", "2,5", "7"],
    "day": ["01/02/2024", "03/03/2024", "05/04/2024", "25/03/2024"],
    "rebate": ["5%", "10%", "20%", "none"],
    "grade": ["0,5", "007", "1.000", "2"],
    "opened": ["02/01/2020", "04/04/2020", "30/01/2020"],
    "flag": ["TRUE", "FALSE", "unsure"],
    "land": ["NA", "EU", "land", ""],
    "y": ["1.000", "1.500", "999,5", "12"],
    "last": ["", "", "4", "5"],
}
MODELS = {
    "network": ["train", "--epochs", 2, "--task", "regression", "--out", "model.h5"],
    "weights": ["kmm", "--method", "landmark", "--save-model", "model.h5", "--out", "w.h5"],
}


def write(path, rows, header):
    Path(path).write_text(header + "".join(";".join(row) + "\n" for row in rows))


def predict(path, *options, ranks=1):
    run("predict", "--model", "model.h5", "--data", path, "--out", "p.csv", *options, ranks=ranks)
    return pd.read_csv("p.csv", float_precision="round_trip")


@pytest.mark.parametrize(
    ("model", "header", "seed"),
    [
        ("network", "names", 0),
        ("weights", "names", 1),
        ("network", "none", 2),
        ("network", "two", 3),
    ],
)
def test_any_subset_in_any_order_is_predicted_as_in_the_whole(model, header, seed):
    random = np.random.default_rng(seed)
    rows, others = (np.array([random.choice(c, 80) for c in CELLS.values()]).T for _ in range(2))
    name = {n: str(k) if header == "none" else n for k, n in enumerate(CELLS)}
    lines = ";".join(CELLS) + "\n"
    lines = {"names": lines, "none": "", "two": lines + "EUR;of 1" + ";" * 8 + "\n"}[header]
    write("a.csv", rows, lines)
    write("b.csv", others, lines)
    dialect = {"names": [], "none": ["--header", "no"], "two": ["--header-lines", 2]}[header]
    run(
        *MODELS[model],
        *("--train", "a.csv", "--test", "b.csv", "--target", name["y"], *dialect),
        *("--categorical", ",".join(name[n] for n in ("rebate", "grade", "opened"))),
        *("--na=-999", "--not-na", "NA"),
    )
    whole = predict("a.csv").iloc[:, 0].to_numpy()
    assert len(set(whole)) > 20
    subsets = [random.permutation(80)[:count] for count in (1, 1, 1, 1, 2, 2, 3, 5, 30, 80)]
    for k, subset in enumerate(subsets):
        write("c.csv", rows[subset], lines)
        found = predict("c.csv", ranks=2 if k == 7 else 1).iloc[:, 0]
        # BLAS rounds a float32 product differently at different places in a batch.
        np.testing.assert_allclose(found, whole[subset], 1e-6, err_msg=str(rows[subset]))


def train(*options):
    pair = ("--train", "a.csv", "--test", "a.csv")
    run("train", *pair, "--target", "y", "--epochs", 2, "--out", "model.h5", *options)


def numbers(rows=60):
    x = np.random.default_rng(0).uniform(1, 9, rows).round(3)
    return pd.DataFrame({"key": [f"k{i}" for i in range(rows)], "x": x, "y": 2 * x})


def test_flags_are_remembered_and_can_be_overridden():
    frame = numbers().assign(land=["NA", "EU", ""] * 20)
    frame.loc[:9, "x"] = -999
    frame.to_csv("a.csv", index=False, sep="~")
    flags = ("--na=-999", "--not-na", "NA", "--id", "key", "--delimiter", "~")
    train(*flags)
    expected = predict("a.csv", *flags)
    pd.testing.assert_frame_equal(predict("a.csv"), expected)
    changed = predict("a.csv", "--na", "none", "--not-na=NA,-999").prediction != expected.prediction
    assert list(changed) == [True] * 10 + [False] * 50
    changed = predict("a.csv", "--na=-999,NA").prediction != expected.prediction
    assert list(changed) == [True, False, False] * 20
    frame.drop(columns="key").to_csv("b.csv", index=False)
    assert list(predict("b.csv")) == ["prediction"]


def test_an_empty_column_is_not_taken_for_one_named_by_a_number():
    frame = numbers().drop(columns="key").rename(columns={"x": "1"})
    frame[["y", "1"]].to_csv("a.csv", index=False)
    Path("b.csv").write_text(Path("a.csv").read_text().replace(",", ",,"))
    train()
    pd.testing.assert_frame_equal(predict("b.csv"), predict("a.csv"))


def test_unnamed_columns_are_told_from_empty_ones():
    frame = numbers()
    rows = [f"{y},,{x},{'' if x < 3 else -x},\n" for x, y in zip(frame.x, frame.y, strict=True)]
    Path("a.csv").write_text("y,,,,\n" + "".join(rows))
    train()
    Path("b.csv").write_text("y,1,2\n" + "".join(row.replace(",,", ",", 1) for row in rows))
    pd.testing.assert_frame_equal(predict("a.csv"), predict("b.csv"))
    Path("c.csv").write_text("y,,,,\n4,,2,,\n")
    assert "no names" in refusal("predict", "--model", "model.h5", "--data", "c.csv")


def test_a_space_after_a_lone_name_is_no_delimiter():
    towns = ["Oslo", "New York", "Rio de Janeiro"] * 20
    numbers().assign(key=towns).drop(columns="x").to_csv("a.csv", index=False)
    train()
    Path("b.csv").write_text("key \n" + "\n".join(towns) + "\n")
    Path("r.txt").write_text('"key"\n' + "".join(f'{i + 1} "{t}"\n' for i, t in enumerate(towns)))
    for path in "b.csv", "r.txt":
        pd.testing.assert_frame_equal(predict(path), predict("a.csv"))


def test_new_rows_in_another_dialect():
    frame = numbers().drop(columns="key")
    frame.to_csv("a.csv", index=False, sep=";", decimal=",")
    train()
    expected = predict("a.csv")
    frame.to_csv("b.csv", index=False)
    pd.testing.assert_frame_equal(predict("b.csv"), expected)
    Path("c.csv").write_text("x;y\n1.234;1\n1.5;1\n")
    assert "--decimal" in refusal(
        "predict", "--model", "model.h5", "--data", "c.csv", "--out", "p.h5"
    )
    Path("d.csv").write_text("x;y\n1,234;1\n1,5;1\n")
    pd.testing.assert_frame_equal(predict("c.csv", "--decimal", "point"), predict("d.csv"))


def test_a_level_of_a_converted_table_stays_real():
    numbers().assign(key=["NA", "EU"] * 30).to_csv("b.csv", index=False)
    run("convert", "b.csv", "--not-na", "NA", "--out", "a.h5")
    Path("a.h5").rename("a.csv")
    train()
    pd.testing.assert_frame_equal(predict("b.csv"), predict("a.csv"))


def test_classes_and_test_levels_keep_their_text():
    frame = numbers().assign(key=["5%", "10%", "none"] * 20, y=["5%", "none", "8%", "none"] * 15)
    frame.to_csv("a.csv", index=False)
    frame[(frame.key != "none") & (frame.y != "none")].to_csv("b.csv", index=False)
    train("--task", "classification", "--categorical", "key")
    assert summary("predict", "--model", "model.h5", "--data", "b.csv")["warnings"] == []
    pair = ("--train", "a.csv", "--test", "b.csv", "--categorical", "key,y")
    assert summary("kmm", *pair, "--out", "w.h5")["inputs"]["test_only_levels"] == []


def test_a_wider_table_without_names_is_refused_unless_its_extra_column_is_the_label():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 2))
    y = x[:, 0] - x[:, 1] + random.normal(0, 0.1, 300)
    for name, array in {"x": x, "y": y, "wide": np.c_[x, y]}.items():
        np.save(f"{name}.npy", array)
    run("train", "--train", "x.npy", "--test", "x.npy", "--target", "y.npy", "--out", "m.h5")
    words = "predict", "--model", "m.h5", "--data", "wide.npy", "--out", "p.csv"
    assert "has 3 columns and the training table had 2" in refusal(*words, ranks=2)
    assert summary(*words, "--target", 2)["metrics"]["rmse"] < 0.3
