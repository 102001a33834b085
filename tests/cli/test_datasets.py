import gzip
import subprocess
import sys

import bike
import diabetes130
import h5py
import ieee_cis
import nhanes
import numpy as np
import pandas as pd
import pytest
import selection_bias
from harness import ROOT


def script(name, *arguments):
    command = [sys.executable, ROOT / "datasets" / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_covertype_reads_the_same_with_and_without_a_header():
    cells = np.random.default_rng(0).integers(0, 100, (300, 55))
    with gzip.open("covtype.data.gz", "wt") as file:
        np.savetxt(file, cells, "%d", ",")
    pd.DataFrame(cells).add_prefix("c").to_csv("headed.csv", index=False)
    assert np.array_equal(selection_bias.read_covertype("headed.csv").values, cells[:, :54])
    sizes = ["--train-rows", 100, "--test-rows", 200]
    result = script("selection_bias.py", "covertype", ".", "--out", "o", *sizes)
    assert result.stdout == "--train o/train.h5 --test o/test.h5\n"
    with h5py.File("o/train.h5") as train, h5py.File("o/test.h5") as test:
        assert list(train["data"].attrs["columns"]) == selection_bias.COVERTYPE_COLUMNS
        rows = np.vstack([train["data"], test["data"]])
    assert sorted(map(tuple, rows)) == sorted(map(tuple, cells[:, :54]))


def test_the_true_weights_undo_the_bias():
    values = np.random.default_rng(1).uniform(-1, 1, (200000, 2)) * [1, 1000]
    table = selection_bias.Table(["a", "b"], values, np.zeros(len(values)))
    split = selection_bias.draw(table, 4000, 196000)
    squares = (split.train.values / [1, 1000]) ** 2
    assert squares.mean(axis=0).max() < 0.24
    assert np.average(squares, axis=0, weights=split.weights) == pytest.approx(1 / 3, abs=0.03)


def test_nmse_ignores_the_scale_of_the_weights():
    assert selection_bias.nmse([2, 2], [10, 30]) == 1 / 16
    assert selection_bias.relative_nmse([3, 5], [1, 3]) == 1 / 4


def test_a_wrong_file_gets_one_message():
    pd.DataFrame({"a": [1]}).to_csv("other.csv")
    for arguments, cause in [
        (["selection_bias.py", "kdd", "other.csv"], "has 2 columns"),
        (["bike.py", "."], "hour.csv"),
    ]:
        result = script(*arguments, "--out", "o")
        assert result.returncode == 2 and cause in result.stderr
        assert len(result.stderr.splitlines()) == 1


def test_ieee_cis_joins_identities_and_drops_redundant_columns():
    random = np.random.default_rng(2)
    for part, separator in (("train", "_"), ("test", "-")):
        rows = pd.DataFrame(random.normal(size=(40, 3)), columns=["V1", "V2", "V4"])
        rows = rows.assign(
            V3=2 * rows.V1, TransactionID=range(40), TransactionDT=range(40), card1=7
        )
        labelled = rows.assign(isFraud=0) if part == "train" else rows
        labelled.to_csv(f"{part}_transaction.csv", index=False)
        identity = pd.DataFrame({"TransactionID": [3], f"id{separator}12": ["Found"]})
        identity.to_csv(f"{part}_identity.csv", index=False)
    kaggle = ieee_cis.split(".", "kaggle", v_columns=3)
    assert list(kaggle.test) == ["V1", "V2", "V4", "TransactionID", "card1", "id_12"]
    assert kaggle.test.id_12.dropna().to_dict() == {3: "Found"}
    assert kaggle.flags[-1] == "card1,id_12"
    assert list(ieee_cis.split(".").test.TransactionID) == list(range(30, 40))


def test_bike_splits(shared_data):
    paper, december, night = (bike.split(shared_data / "bike", kind) for kind in bike.SPLITS)
    assert (len(paper.train), len(paper.test)) == (6567, 2917)
    assert set(december.test.mnth) == {12}
    assert night.train.hr.between(7, 20).mean() < 0.3 < 0.8 < night.test.hr.between(7, 20).mean()


def test_diabetes_keeps_none_as_a_level(shared_data):
    split = diabetes130.split(shared_data / "diabetes130")
    assert split.train.payer_code.isna().mean() == pytest.approx(0.65, abs=0.01)
    assert split.test.payer_code.isna().mean() == pytest.approx(0.15, abs=0.01)
    assert "None" in set(split.train.A1Cresult)


def test_nhanes_blocks_vanish_together(shared_data):
    split = nhanes.split(shared_data / "nhanes", "blocks")
    assert split.test.Testosterone.isna().all() and split.test.DirectChol.notna().all()
    assert split.train.BMI.isna().mean() < 0.05
    assert split.test[["BMI", "Height"]].isna().all(axis=1).mean() == pytest.approx(0.5, abs=0.03)
