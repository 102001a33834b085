"""train takes readings at face value, and realigns only what --drifted names."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary

PAIR = ["--train", "train.csv", "--test", "test.csv", "--target", "y"]
TRAIN = ["train", *PAIR, "--out", "model.h5"]
SMALL = ["--steps", 400, "--batch", 64, "--hidden", "16,16", "--ensemble", 2]


def sales(seed, rise=0, rows=1500):
    """Larger parcels cost and weigh more. Only the price and the count decide the revenue."""
    random = np.random.default_rng(seed)
    size, *noise = random.normal(size=(4, rows))
    table = pd.DataFrame({"price": 50 + rise + 5 * size + 1.5 * noise[0]})
    table["weight"] = 8 + 2 * size + 0.6 * noise[1]
    table["count"] = 20 + 2 * noise[2]
    table["shop"] = random.choice(["north", "south"], rows)
    return table.assign(y=table.price * table["count"])


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


def predict(rows="test.csv", **options):
    if isinstance(rows, pd.DataFrame):
        rows.to_csv("new.csv", index=False)
        rows = "new.csv"
    return summary("predict", "--model", "model.h5", "--data", rows, **options)


def check(result, name):
    return next((c for c in result["verdict"]["checks"] if c["name"] == name), None)


def parameters():
    with h5py.File("model.h5") as file:
        return file["parameters"][:]


def test_a_rise_in_prices_is_kept_and_the_verdict_asks_about_it():
    write(sales(0), sales(1, rise=10))
    trained = summary(*TRAIN, *SMALL)
    assert predict()["metrics"]["r2"] > 0.9
    assert (trained["method"], trained["verdict"]["grade"]) == ("plain", "caution")
    assert check(trained, "Drift")["grade"] == "caution"
    assert "--drifted 'price'" in check(trained, "Drift")["text"]
    assert predict("train.csv")["warnings"] == []


def test_a_suspect_that_the_model_does_not_use_is_a_note():
    test = sales(1)
    write(sales(0), test.assign(weight=test.weight + 3))
    trained = summary(*TRAIN, *SMALL)
    assert check(trained, "Drift")["grade"] == "note"
    assert "--drifted 'weight'" in check(trained, "Drift")["text"]


@pytest.mark.parametrize(
    "drift", [lambda p: 1000 * p + 1e6, lambda p: p / 1000, lambda p: np.exp(p / 10)]
)
def test_any_drift_that_keeps_the_order_is_undone(drift):
    """Without the weight, the detector has nothing to go by, and the model nothing else to use."""
    test = sales(1)
    write(sales(0), test.assign(price=drift(test.price)))
    trained = summary(*TRAIN, *SMALL, "--drifted", "price", "--drop", "weight")
    assert (trained["verdict"]["grade"], trained["warnings"]) == ("good", [])
    found = predict()
    assert found["metrics"]["r2"] > 0.97 and found["warnings"] == []


def test_codes_and_two_values_are_realigned_as_numbers():
    def rows(seed):
        level, is_on = np.random.default_rng(seed).integers([8, 2], size=(1500, 2)).T
        return pd.DataFrame(
            {"level": level, "on": is_on, "y": level + 3.5 * (level > 3) + 9 * is_on}
        )

    test = rows(1)
    write(rows(0), test.assign(level=test.level + 1, on=test.on + 1))
    summary(*TRAIN, *SMALL, "--drifted", "on,level")
    assert predict()["metrics"]["r2"] > 0.97


def test_predict_notices_the_training_tables_readings():
    def drifted(rows):
        return rows.assign(price=rows.price + 8)

    write(sales(0), drifted(sales(1)))
    summary(*TRAIN, "--steps", 20, "--drifted", "price", "--report", "report.html")
    for rows in (1, 30, 5000):
        assert predict(drifted(sales(2, rows=rows)))["warnings"] == []
    [warning] = predict(sales(3, rows=30))["warnings"]
    assert "'price' reads as it did in the training table" in warning and "--drifted" in warning
    [warning] = predict(pd.concat([sales(4), drifted(sales(5))]), ranks=3)["warnings"]
    assert "about 50%" in warning

    with h5py.File("model.h5", "r+") as file:
        description = json.loads(file["description"][()])
        description["drifted"][0]["column"] = 4
        del file["description"]
        file["description"] = json.dumps(description)
    assert "damaged" in refusal("predict", "--model", "model.h5", "--data", "test.csv")


def test_predict_is_silent_when_the_named_column_had_not_drifted():
    write(sales(0, rows=300), sales(1, rows=300))
    summary(*TRAIN, "--steps", 20, "--drifted", "price,count")
    assert predict("train.csv")["warnings"] == []


def test_the_flag_is_part_of_a_checkpoints_identity_and_any_ranks_agree():
    test = sales(1, rows=600)
    write(
        sales(0, rows=600), test.assign(price=2 * test.price, weight=test.weight.mask(test.y > 1e3))
    )
    quick = [*TRAIN, "--steps", 64, "--hidden", 8, "--ensemble", 3]
    alone = summary(*quick, "--drifted", "price,count")
    expected = parameters()
    assert (alone["method"], alone["settings"]["drifted"]) == ("mask", ["price", "count"])
    stop_at_step(7, *quick, "--drifted", "price,count", "--checkpoint", "state.h5")
    assert '"drifted"' in refusal(*quick, "--checkpoint", "state.h5")
    copy = shutil.copy("state.h5", "copy.h5")
    assert summary(*quick, "--drifted", "count,price", "--checkpoint", copy, ranks=2)["resumed"]
    np.testing.assert_array_equal(parameters(), expected)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["prise"], "'price'"),
        (["shop"], "holds categories"),
        (["y"], "it is the target"),
        (["price", "--drop", "price"], "is left out"),
        (["price", "--method", "hybrid"], "leave out --drifted or --method"),
        (["price", "--lambda", 1], "the options of matching"),
    ],
)
def test_what_cannot_be_realigned_is_refused(flags, words):
    write(sales(0, rows=50), sales(1, rows=50))
    assert words in refusal(*TRAIN, "--drifted", *flags)


def test_mask_alters_no_reading():
    train, test = sales(0, rows=300).round(3), sales(1, rise=10, rows=300)
    write(train, test.assign(weight=test.weight.mask(test["count"] > 20)))
    run("mask", *PAIR, "--copies", 1, "--out", "masked.csv")
    masked = pd.read_csv("masked.csv")
    assert masked.weight.isna().mean() > 0.3 and masked.price.equals(train.price)


def test_the_papers_synthetic_drift_is_suspected_and_then_undone():
    summary("generate", "missingness", "--out", ".", "--format", "csv", "--seed", 7)
    assert "--drifted 'x1'" in check(summary(*TRAIN, *SMALL), "Drift")["text"]
    text = run(*TRAIN, "--ensemble", 1, "--drifted", "x1").stdout
    assert "Why: It masks" in text and "realigns 'x1'" in text and "Verdict: good" in text
    assert predict()["metrics"]["mse"] < 0.2
