"""The grades of train and mask are deserved, and a wild cell does not spoil a model."""

import numpy as np
import pandas as pd
from harness import run, summary

PAIR = ["--train", "train.csv", "--test", "test.csv", "--target", "y"]
SMALL = ["--steps", 300, "--batch", 64, "--hidden", "16,16", "--ensemble", 1]


def table(seed, shift=0.0, rows=1000):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    made = pd.DataFrame({"a": a + shift, "b": b, "town": random.choice(["Ayr", "Ely"], rows)})
    return made.assign(y=2 * made.a + b + 0.2 * noise)


def train(training, test, *flags, **options):
    training.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return summary("train", *PAIR, "--out", "model.h5", *(flags or SMALL), **options)


def faults(result):
    checks = result["verdict"]["checks"]
    return {c["name"]: c["text"] for c in checks if c["grade"] in ("caution", "poor")}


def predictions(data="test.csv"):
    run("predict", "--model", "model.h5", "--data", data, "--out", "found.csv")
    return pd.read_csv("found.csv").prediction


def test_a_shift_that_the_training_rows_cover_is_good():
    test = table(1, shift=0.8)
    assert faults(train(table(0), test.assign(b=test.b.mask(test.town == "Ely")))) == {}


def test_rows_beyond_the_range_and_new_levels_are_named():
    rows = table(0, rows=2000)
    found = faults(train(rows[rows.a < 0], rows[rows.a > -0.5]))
    assert "In 'a'" in found["Overlap"] and "Fit" not in found
    test = table(1)
    found = faults(train(table(0), test.assign(town=test.town.mask(test.b > 0, "Rye"))))
    assert list(found) == ["Overlap"] and "In 'town'" in found["Overlap"]


def test_a_method_that_ignores_missing_cells_is_graded_below_the_default():
    test = table(1)
    test = test.assign(b=test.b.mask(test.a > 0))
    assert faults(train(table(0), test)) == {}
    found = faults(train(table(0), test, *SMALL, "--method", "baseline"))
    assert "'b' is missing" in found["Missing rates"]


def test_no_method_passes_when_the_test_rows_lack_all_that_matters():
    test = table(1, rows=4000)
    test = test.assign(a=test.a.mask(test.index > 0), b=test.b.mask(test.index > 0))
    for method in ("auto", "baseline"):
        assert "Fit" in faults(train(table(0, rows=4000), test, *SMALL, "--method", method))


def test_matching_that_the_guard_turned_off_lowers_no_grade():
    trained = train(table(0), table(1, shift=1), *SMALL, "--method", "repr")
    assert trained["matching"]["backed_off"] and faults(trained) == {}


def test_masks_are_not_blamed_for_cells_that_training_already_lacks():
    rows = table(0)
    found = faults(
        train(rows.assign(b=rows.b.mask(rows.a > 0)), table(1), *SMALL, "--masker", "random")
    )
    assert "Missing rates" not in found and "'b'" in found["Overlap"]
    assert summary("mask", *PAIR, "--out", "masked.csv")["verdict"]["grade"] == "good"


def test_only_enough_rows_show_that_a_model_is_no_better_than_a_constant():
    random = np.random.default_rng(2)
    rows = table(0, rows=3000).assign(y=random.normal(size=3000))
    overfitted = ["--method", "baseline", "--steps", 20, "--learning-rate", 0.3]
    assert train(rows, table(1), *overfitted, code=3)["verdict"]["grade"] == "poor"
    assert "too few" in faults(train(rows.head(40), rows.head(40), *overfitted))["Fit"]


def test_a_class_too_rare_to_be_held_out_is_not_poor():
    rows = table(0, rows=200)
    rows = rows.assign(y=rows.a == rows.a.min())
    trained = train(rows, table(1).drop(columns="y"))
    assert trained["validation"]["constant_loss"] < 1e-12
    assert trained["verdict"]["grade"] != "poor"


def test_slips_in_training_cells_cost_next_to_nothing():
    """The test rows lean toward the slips, where a network that bends does most harm."""
    clean, test = table(0, rows=2000), table(1, shift=0.6, rows=2000)
    slipped = clean.copy()
    slipped.loc[[0, 1, 2, 1500], "a"] = [8, 15, 30, 50]
    errors = []
    for training, ranks in ((clean, 1), (slipped, 3)):
        trained = train(training, test, "--ensemble", 3, ranks=ranks)
        errors.append(np.mean((predictions() - test.y) ** 2))
    assert errors[1] < 1.03 * errors[0]
    [note] = trained["warnings"]
    assert "'a'" in note and "4 of 2,000" in note and faults(trained) == {}


def test_far_cells_that_the_labels_or_the_test_rows_bear_out_are_kept():
    rows, test = table(0), table(1)
    rows.loc[:3, "a"] = [20, 25, 30, 35]
    quick = ["--steps", 5]
    assert train(rows.assign(y=2 * rows.a + rows.b), test, *quick)["warnings"] == []
    assert train(rows.assign(y=rows.a > 1.5), test, *quick)["warnings"] == []
    (note,) = train(rows, test.assign(a=test.a.mask(test.b > 1, 22 + test.b)), *quick)["warnings"]
    assert "'a' lies in a gap" in note


def test_a_wide_table_of_long_tails_keeps_its_rows():
    rows = pd.DataFrame(np.random.default_rng(0).pareto(1, (400, 200))).add_prefix("gene")
    rows["y"] = np.log(rows.gene0)
    warnings = train(rows[:200], rows[200:], "--steps", 5)["warnings"]
    assert not any("left out" in warning for warning in warnings)


def test_a_far_cell_in_new_rows_gives_a_bounded_prediction():
    test = table(1, rows=200)
    train(table(0), test)
    expected = predictions()
    test.loc[0, "a"], test.loc[1, "b"] = 3.7e25, -1e300
    assert faults(train(table(0), test)) == {}
    found = predictions()
    assert found[2:].equals(expected[2:]) and found.abs().max() < 25
