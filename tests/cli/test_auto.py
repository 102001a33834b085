"""train --method auto: what it chooses, and its ensemble."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary

TABLES = ["--train", "train.csv", "--test", "test.csv", "--target", "y", "--out", "model.h5"]
QUICK = ["--steps", 64, "--batch", 32, "--hidden", "8,8"]


def table(rows, seed):
    """The columns a and b are two readings of one quantity."""
    random = np.random.default_rng(seed)
    z, c = random.normal(size=(2, rows))
    a, b = z + random.normal(0, 0.15, (2, rows))
    city = random.choice(["Oslo", "Lima", "Pune"], rows)
    y = 2 * z + c + (city == "Oslo") + random.normal(0, 0.2, rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "city": city, "y": y}).round(3)


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


def train(*flags, **options):
    return summary("train", *TABLES, *flags, **options)


def error():
    return summary("predict", "--model", "model.h5", "--data", "test.csv")["metrics"]["rmse"]


def parameters():
    with h5py.File("model.h5") as file:
        return file["parameters"][:]


def with_holes(frame):
    return frame.assign(c=frame.c.mask(frame.city == "Lima"))


SHIFTS = {
    "none": (lambda f: f, "plain", "face value"),
    "selection": (lambda f: f[f.a > 0.5], "plain", "does not mask"),
    "drift": (lambda f: f.assign(a=f.a + 1.5), "plain", "face value"),
    "holes": (with_holes, "mask", "lack 'c'"),
    "holes by value": (lambda f: f.assign(a=f.a.mask(f.a > 0)), "mask", "lack 'a'"),
    "holes and drift": (lambda f: with_holes(f).assign(a=2 * f.a + 1), "mask", "lack 'c'"),
}


@pytest.mark.parametrize("shift", SHIFTS)
def test_the_kind_of_shift_decides_the_method(shift):
    change, method, words = SHIFTS[shift]
    write(table(3000, 0), change(table(3000, 1)))
    planned = train("--steps", 1, "--dry-run")
    assert (planned["method"], planned["settings"]["method"]) == (method, "auto")
    assert words in planned["why"]


SUSPICIONS = {
    "none": (lambda f: f, None),
    "selection": (lambda f: f[f.a > 0.5], None),
    "drift and selection": (lambda f: f[f.c > 0].assign(a=f.a + 1.5), None),
    "an unrelated column": (lambda f: f.assign(c=f.c + 3), ("note", "'c'")),
    "slight drift": (lambda f: f.assign(a=f.a + 0.3), ("note", "'a'")),
    "drift": (lambda f: f.assign(a=f.a + 1.5), ("caution", "'a'")),
}


@pytest.mark.parametrize("shift", SUSPICIONS)
def test_a_column_that_moves_alone_is_suspected_of_drift(shift):
    change, expected = SUSPICIONS[shift]
    write(table(3000, 0), change(table(3000, 1)))
    checks = [check for check in train(*QUICK)["verdict"]["checks"] if check["name"] == "Drift"]
    found = [(check["grade"], check["text"].split()[-1].rstrip(".")) for check in checks]
    assert found == ([expected] if expected else [])


def test_holes_that_follow_from_other_kinds_of_row_are_not_masked():
    test = table(3000, 1)
    test = test[(test.city == "Lima") | (test.index % 4 == 0)]
    write(with_holes(table(3000, 0)), with_holes(test))
    assert train("--steps", 1, "--dry-run")["method"] == "plain"


def test_it_does_no_harm_where_hybrid_does():
    rows = table(3000, 0)
    is_test = np.random.default_rng(1).logistic(size=len(rows)) < 1.5 * rows.a
    write(rows[~is_test], rows[is_test])
    errors = {}
    for flags in ("auto", "baseline", "hybrid --no-guard"):
        train("--steps", 300, "--batch", 32, "--method", *flags.split())
        errors[flags] = error()
    assert errors["auto"] < 1.06 * errors["baseline"] < errors["hybrid --no-guard"] / 1.5


@pytest.mark.parametrize("drift", [lambda a: a + 1.5, lambda a: a / 2.54, lambda a: np.tanh(a) - 2])
def test_a_drift_that_keeps_the_order_is_undone(drift):
    """The noise in y alone gives an error of 0.2, and that in a and b takes it to 0.3."""
    test = table(3000, 1)
    write(table(3000, 0), test.assign(a=drift(test.a)))
    errors = {}
    for flag in ("--drifted=a", "--method=baseline"):
        train("--steps", 300, "--batch", 64, flag)
        errors[flag] = error()
    assert errors["--drifted=a"] < 0.35 < errors["--method=baseline"] / 1.5


@pytest.mark.parametrize("shift", ["holes by value", "holes and drift"])
def test_any_ranks_and_a_stop_give_the_same_bits(shift):
    write(table(600, 0), SHIFTS[shift][0](table(600, 1)))
    flags = [*QUICK, "--ensemble", 3, "--arch", "mlp"]
    alone = train(*flags)
    expected = parameters()
    assert alone["settings"]["chosen_method"] == SHIFTS[shift][1]
    assert len(np.unique(expected, axis=0)) == 3
    stop_at_step(7, "train", *TABLES, *flags, "--checkpoint", "state.h5")
    for ranks in (2, 4):
        resumed = train(*flags, "--checkpoint", shutil.copy("state.h5", "copy.h5"), ranks=ranks)
        assert resumed["resumed"]
        np.testing.assert_array_equal(parameters(), expected)
        assert resumed["history"]["task"] == alone["history"]["task"]


def test_one_member_that_diverges_stops_every_rank():
    write(table(200, 0), table(200, 1))
    flags = [*QUICK, "--ensemble", 1, "--learning-rate", 1e30]
    assert "NaN" in refusal("train", *TABLES, *flags, code=1, ranks=2)


def test_members_that_only_overfit_are_stopped():
    noisy = table(200, 0)
    write(noisy.assign(y=noisy.y + np.random.default_rng(5).normal(0, 3, 200)), table(50, 1))
    trained = train()
    assert trained["settings"]["ensemble"] == 8
    assert trained["steps_kept"] < trained["history"]["task"]["step"][-1] < 1000


@pytest.mark.parametrize(
    "flags", [["--lambda", 3], ["--no-guard"], ["--sigma", 2], ["--temperature", 0.3]]
)
def test_an_option_of_the_earlier_default_still_gives_hybrid(flags):
    write(table(200, 0), with_holes(table(200, 1)))
    implied = train(*QUICK, *flags)
    expected = parameters()
    assert implied["settings"] == train(*QUICK, *flags, "--method", "hybrid")["settings"]
    np.testing.assert_array_equal(parameters(), expected)
    assert "without --method" in implied["why"]


def test_what_auto_did_not_use_is_null():
    write(table(200, 0), table(200, 1))
    trained = train(*QUICK)
    assert trained["method"] == "plain" and trained["matching"] is None
    drawn = {name for name, curve in trained["history"].items() if curve is not None}
    assert drawn == {"task", "validation", "trees"} and "reference_task" in trained["history"]
    unused = ["lambda", "sigma", "guard", "masker", "masker_hidden", "temperature"]
    assert [trained["settings"][key] for key in unused] == [None] * len(unused)


def test_one_wild_training_cell_costs_next_to_nothing():
    clean, wild = table(2000, 0), table(2000, 0)
    wild.loc[7, "c"] = 1e20
    errors = []
    for training in (clean, wild):
        write(training, table(2000, 1))
        train("--hidden", "16,16", "--keep", "c")
        errors.append(error())
    assert errors[1] < 1.03 * errors[0] < 0.35
    with h5py.File("model.h5") as file:
        encoder = json.loads(file["encoder"][()])
    assert encoder["version"] == 2
    assert [column["name"] for column in encoder["columns"] if "fenced" in column] == ["c"]


def test_a_saved_model_with_fences_predicts_as_it_did_in_training():
    training, test = table(500, 0), table(300, 1)
    training.loc[7, "c"], test.loc[3, "c"], test.loc[4, "c"] = 1e20, 1e6, -40
    write(training, test)
    trained = train(*QUICK, "--method", "repr", "--no-guard")
    run("predict", "--model", "model.h5", "--data", "test.csv", "--out", "new.csv", ranks=2)
    mean = pd.read_csv("new.csv").prediction.mean()
    assert mean == pytest.approx(trained["matching"]["mean_prediction"], abs=1e-6)


@pytest.mark.parametrize("flags", [[], ["--method", "weighted"]])
def test_categories_of_many_levels_are_learned(flags):
    effects = np.random.default_rng(2).normal(size=80)
    tables = []
    for seed, shares in enumerate([np.full(80, 1 / 80), np.repeat([0.005, 0.02], 40)]):
        shop, lane = np.random.default_rng(seed + 3).choice(80, (2, 4000), p=shares)
        rows = table(4000, seed).assign(shop=[f"s{k}" for k in shop], lane=[f"l{k}" for k in lane])
        tables.append(rows.assign(y=rows.y + effects[shop]))
    write(*tables)
    train(*flags, "--hidden", 8, ranks=2)
    assert error() < 0.4 < effects.std() / 2


def test_a_named_masker_is_used():
    write(table(200, 0), with_holes(table(200, 1)))
    for masker in ("random", "sampled", "learned"):
        trained = train(*QUICK, "--masker", masker)
        assert (trained["method"], trained["settings"]["masker"]) == ("mask", masker)
        assert trained["missing_rates"][0]["masked"] > 0.1


def test_codes_are_told_from_amounts_and_a_skewed_target_is_named():
    def rows(seed):
        shop, age, floor = np.random.default_rng(seed).integers(20, size=(3, 2000))
        effect = np.random.default_rng(9).normal(size=20)[shop] + np.sqrt(age) / 2
        return pd.DataFrame({"shop": 7 * shop, "age": age, "floor": floor, "y": np.exp(effect)})

    write(rows(0), rows(1))
    flags = ["--steps", 200, "--ensemble", 2]
    trained = train(*flags, ranks=2)
    code, skew = sorted(trained["warnings"])
    assert "'shop'" in code and "--categorical" in code and "--log-target" in skew
    taken = error()
    assert len(train(*flags, "--categorical", "shop")["warnings"]) == 1
    assert error() == taken
    assert train(*flags, "--method", "baseline")["warnings"] == []
    assert taken < error() / 2


@pytest.mark.parametrize(("is_occluded", "method"), [(True, "mask"), (False, "plain")])
def test_images_are_masked_when_they_have_lost_marks(is_occluded, method):
    random = np.random.default_rng(0)
    images = (random.random((2, 300, 8, 8)) < 0.4).astype(np.float32)
    images[1, :, :, 4:] = 0 if is_occluded else images[1, :, :, 4:]
    for name, array in (("a", images[0]), ("b", images[1]), ("y", np.arange(300) % 2)):
        np.save(name, array)
    files = ["--train", "a.npy", "--test", "b.npy", "--target", "y.npy", "--out", "model.h5"]
    assert summary("train", *files, "--steps", 1, "--dry-run")["method"] == method
