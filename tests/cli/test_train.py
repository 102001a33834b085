"""train and predict, as a user runs them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ONE_NODE, refusal, run, stop_at_step, summary
from sklearn import metrics

TABLES = ["--train", "train.csv", "--test", "test.csv", "--target", "y"]
QUICK = ["--steps", 60, "--batch", 32, "--hidden", "8,8"]
HYBRID = ["--method", "hybrid"]
METHODS = ["baseline", "weighted", "repr", "dan", "jan", "mask", "hybrid"]


def table(rows, seed, shift=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.normal(shift, 1, rows), "b": random.normal(0, 1, rows)})
    frame["city"] = random.choice(["Oslo", "Lima", "Pune"], rows)
    noise = random.normal(0, 0.2, rows)
    return frame.assign(y=50 + 2 * frame["a"] + frame["b"] + (frame["city"] == "Oslo") + noise)


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


@pytest.fixture
def tables():
    train, test = table(400, 0), table(300, 1)
    test.loc[test["a"] > 0.5, "b"] = np.nan
    write(train, test)
    return train, test


def train(*flags, out="model.h5", **options):
    return summary("train", *TABLES, "--out", out, *flags, **options)


def refused_training(*flags, **options):
    message = refusal("train", *TABLES, "--out", "model.h5", *flags, **options)
    assert not Path("model.h5").exists()
    return message


def predict(*flags, data="test.csv", model="model.h5", **options):
    found = summary(
        "predict", "--model", model, "--data", data, "--out", "p.csv", *flags, **options
    )
    return pd.read_csv("p.csv", dtype={"id": str}), found.get("metrics")


def parameters(path="model.h5"):
    with h5py.File(path) as file:
        return file["parameters"][:]


def test_loss_and_gradient_agree_on_two_to_eight_ranks():
    suite = ["mpirun", "-n", "8", BUILD / "tests" / "train_gradients"]
    result = subprocess.run(suite, env=os.environ | ONE_NODE, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns(tables, method):
    trained = train("--method", method, "--steps", 300, "--batch", 32)
    assert trained["method"] == method
    assert trained["validation"]["rows"] == 100
    assert trained["validation"]["r2"] > 0.85
    assert ("matching" in trained) == (method in ("repr", "dan", "jan", "hybrid"))
    assert len(trained["history"]["task"]["loss"]) == 40
    assert predict()[1]["r2"] > 0.75


def test_hybrid_and_repr_repair_the_synthetic_shift():
    summary("generate", "missingness", "--out", ".", "--format", "csv", "--seed", 7)
    errors = {}
    for method in ("baseline", "repr", "hybrid"):
        train("--method", method, "--steps", 1200)
        errors[method] = predict()[1]["mse"]
    assert errors["baseline"] > 4
    assert errors["repr"] < 3
    assert errors["hybrid"] < 0.6


def test_predictions_follow_from_the_file_as_documented(tables):
    training, test = tables
    flags = ["--columns", "a,b", "--log-target", "--ensemble", 3, "--arch", "mlp"]
    train(*QUICK, *flags)
    test.loc[0, "a"] = 1e6
    test.to_csv("test.csv", index=False)
    known = training[["a", "b"]]
    scaled = (test[["a", "b"]] - known.mean()) / known.std(ddof=0)
    with h5py.File("model.h5") as file:
        inputs = np.hstack([scaled.fillna(0), scaled.isna()]).clip(*file["bounds"][:])
        target = json.loads(file["description"][()])["target"]
        outputs = []
        for left in file["parameters"][:]:
            values = inputs
            for _, relu, *_, width in file["layers"][:]:
                count = values.shape[1] * width
                weights, biases, left = np.split(left, [count, count + width])  # noqa: PLW2901
                values = values @ weights.reshape(-1, width) + biases
                values = values.clip(0) if relu else values
            outputs.append(values[:, 0])
    assert inputs[0, 0] < 10
    assert np.std(outputs, axis=0).mean() > 1e-3
    assert target["mean"] == pytest.approx(np.log(training["y"]).mean())
    expected = np.exp(target["mean"] + target["scale"] * np.mean(outputs, axis=0))
    found, scores = predict(ranks=3)
    np.testing.assert_allclose(found["prediction"], expected, rtol=1e-5)
    assert scores["mse"] == pytest.approx(
        metrics.mean_squared_error(test["y"], found["prediction"])
    )
    assert scores["r2"] == pytest.approx(metrics.r2_score(test["y"], found["prediction"]))


@pytest.mark.parametrize("names", [["no", "yes"], [3, 10, 200]])
def test_classes_keep_their_names_and_metrics_match_sklearn(tables, names):
    training, test = (frame.assign(y=pd.qcut(frame["y"], len(names), names)) for frame in tables)
    test = pd.concat([test, test.assign(y=test["y"].to_numpy()[::-1]).head(40)])  # tied scores
    write(training, test.assign(id=[f"{i:04}" for i in range(len(test))]))
    train("--steps", 200, "--batch", 32, "--task", "classification", "--columns", "a,b,city")
    found, scores = predict("--id", "id", ranks=3)
    columns = [f"p_{name}" for name in names]
    assert list(found) == ["id", "prediction", *columns]
    assert found["id"][7] == "0007"
    assert list(found["prediction"]) == [names[k] for k in found[columns].to_numpy().argmax(1)]
    labels = test["y"].tolist()
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(labels, found["prediction"]))
    assert scores["accuracy"] > 0.7
    expected = metrics.log_loss(labels, found[columns], eps=2**-24)
    assert scores["log_loss"] == pytest.approx(expected, rel=1e-4)
    if len(names) == 2:
        assert scores["auc"] == pytest.approx(metrics.roc_auc_score(labels, found["p_yes"]))


def test_a_few_whole_numbers_are_classes_unless_told_otherwise(tables):
    write(*(frame.assign(y=frame["y"].round()) for frame in tables))
    guessed = train(*QUICK, "--method", "baseline")
    assert guessed["target"]["task"] == "classification"
    assert any("--task regression" in warning for warning in guessed["warnings"])
    assert train(*QUICK, "--task", "regression")["target"]["task"] == "regression"


def test_test_labels_play_no_part(tables):
    training, test = tables
    train(*QUICK, out="with.h5")
    write(training, test.drop(columns="y"))
    train(*QUICK)
    np.testing.assert_array_equal(parameters(), parameters("with.h5"))
    assert predict()[1] is None


def test_the_rank_count_changes_only_rounding(tables):
    alone = train(*QUICK, *HYBRID, "--seed", 3)
    expected = predict()[0]
    shared = train(*QUICK, *HYBRID, "--seed", 3, ranks=3)
    np.testing.assert_allclose(predict()[0], expected, atol=0.02)
    for key in ("gap", "moved", "validation_loss"):
        assert shared["matching"][key] == pytest.approx(alone["matching"][key], abs=0.005)
    assert shared["settings"] == alone["settings"]


@pytest.mark.parametrize("flags", [[], HYBRID, ["--method", "jan"], ["--masker", "sampled"]])
def test_fewer_rows_than_ranks(flags):
    write(table(3, 0), table(2, 1).assign(b=[np.nan, 1]))
    assert train("--steps", 5, *flags, ranks=4)["settings"]["batch"] == 3
    assert np.isfinite(predict(ranks=4)[0]["prediction"]).all()


def test_rows_without_a_label_or_weight_teach_nothing(tables):
    training, test = tables
    is_spoilt = np.arange(len(training)) % 2 == 0
    write(training.assign(y=training["y"].mask(is_spoilt)), test)
    flags = ["--method", "baseline", "--steps", 300, "--batch", 64]
    trained = train(*flags)
    assert trained["unlabelled_rows"] == 200
    assert trained["validation"]["r2"] > 0.95
    write(training.assign(y=training["y"] + 5 * is_spoilt), training)
    pd.DataFrame({"weight": 7.0 * ~is_spoilt}).to_csv("w.csv", index=False)
    train(*flags, "--weights", "w.csv")
    assert predict()[1]["r2"] > 0.95


@pytest.mark.parametrize("kernel", [[], ["--kernel", "gaussian"]])
def test_weighted_computes_the_weights_of_kmm(kernel):
    write(table(300, 0), table(300, 1, shift=0.7))
    summary("kmm", *TABLES, "--out", "w.h5", *kernel)
    train(*QUICK, "--method", "weighted", "--weights", "w.h5", out="given.h5")
    train(*QUICK, "--method", "baseline", out="plain.h5")
    train(*QUICK, "--method", "weighted", *kernel)
    np.testing.assert_array_equal(parameters(), parameters("given.h5"))
    assert not np.array_equal(parameters(), parameters("plain.h5"))


def test_the_guard_saves_the_model_without_matching_when_labels_shift():
    write(table(1500, 0), table(1500, 1, shift=1.5))
    flags = ["--method", "repr", "--steps", 400, "--batch", 64]
    text = run("train", *TABLES, *flags, "--out", "model.h5")
    assert "backed off" in text.stderr
    assert "moved the mean test prediction" in text.stdout
    train(*flags, "--lambda", 0, out="unmatched.h5")
    np.testing.assert_array_equal(parameters(), parameters("unmatched.h5"))
    forced = train(*flags, "--lambda", 10, out="forced.h5")
    assert (forced["lambda"], forced["matching"]["backed_off"]) == (10, False)
    assert forced["matching"]["damage"] != "none"
    harmed, scores = predict(model="forced.h5")
    assert forced["matching"]["mean_prediction"] == pytest.approx(harmed["prediction"].mean())
    assert forced["matching"]["moved"] < 0
    assert predict()[1]["rmse"] < scores["rmse"]


@pytest.mark.parametrize(("kind", "signs"), [("night", ["gap"]), ("december", ["move"])])
def test_no_great_harm_on_bike_sharing(shared_data, kind, signs):
    script = Path(__file__).parents[2] / "datasets" / "bike.py"
    made = ["/usr/bin/python3", script, shared_data / "bike", "--split", kind, "--out", "."]
    flags = subprocess.run(made, check=True, capture_output=True, text=True).stdout.split()
    summary("train", *flags, "--method", "baseline", "--out", "baseline.h5")
    assert summary("train", *flags, *HYBRID, "--out", "model.h5")["matching"]["damage"] in signs
    assert predict()[1]["rmse"] < 1.15 * predict(model="baseline.h5")[1]["rmse"]


def test_the_guard_protects_a_nearly_exact_model(shared_data):
    """casual + registered is the target, and both grew from one year to the next."""
    hours = pd.read_csv(shared_data / "bike" / "hour.csv").rename(columns={"cnt": "y"})
    write(hours.query("yr == 0"), hours.query("yr == 1"))
    assert train(*HYBRID, "--keep", "instant,dteday,yr")["matching"]["damage"] == "loss"
    assert predict()[1]["rmse"] < 40


def test_overfitted_steps_are_dropped():
    noisy = table(120, 0)
    write(noisy.assign(y=noisy["y"] + np.random.default_rng(5).normal(0, 2, 120)), table(50, 1))
    trained = train("--method", "baseline")
    assert trained["steps_kept"] < 1000
    assert trained["validation"]["loss"] < 0.8 * trained["history"]["validation"]["loss"][-1]


def test_a_column_far_outside_its_training_range_is_clipped_and_named(tables):
    training, test = tables
    write(training, test.assign(a=test["a"] + 1e6))
    assert any("'a'" in text and "clipped" in text for text in train(*QUICK)["warnings"])
    assert predict()[0]["prediction"].between(20, 80).all()


def test_a_column_that_training_never_filled_counts_as_missing(tables):
    training, test = tables
    write(training.assign(new=np.nan), test.assign(new=np.nan))
    train(*QUICK)
    expected = predict()[0]
    test.assign(new=test["a"]).to_csv("test.csv", index=False)
    pd.testing.assert_frame_equal(predict()[0], expected)


@pytest.mark.parametrize("kind", ["network", "landmarks"])
def test_predict_warns_about_unseen_levels_and_empty_columns(tables, kind):
    if kind == "network":
        train(*QUICK)
    else:
        run("kmm", *TABLES, "--method", "landmark", "--landmarks", 32, "--save-model", "model.h5")

    def warnings_for(rows, ranks=1):
        rows.to_csv("new.csv", index=False)
        words = ("predict", "--model", "model.h5", "--data", "new.csv", "--out", "p.csv")
        return summary(*words, ranks=ranks)["warnings"]

    new = table(100, 2)
    assert warnings_for(new) == []
    [unseen] = warnings_for(new.assign(city=["Oslo"] * 60 + ["Bern"] + ["Rome"] * 39), ranks=3)
    assert "'city'" in unseen and "'Bern', in 40 cells (40%" in unseen
    [empty] = warnings_for(new.assign(a=np.nan), ranks=3)
    assert "'a' is missing in every row" in empty


def test_predict_with_nothing_to_score_or_write_says_so(tables):
    train(*QUICK)
    tables[1].assign(y=np.nan).to_csv("new.csv", index=False)
    assert "give --out" in refusal("predict", "--model", "model.h5", "--data", "new.csv")


@pytest.mark.parametrize("weights", ["w.csv", "w.h5"])
def test_weights_are_refused_for_rows_in_another_order(tables, weights):
    training = tables[0].assign(key=["=A1", "007", "2.50", "", *(f"r{i}" for i in range(396))])
    write(training, tables[1])
    run("kmm", *TABLES, "--id", "key", "--out", weights)
    train(*QUICK, "--id", "key", "--weights", weights)
    os.remove("model.h5")
    write(training.iloc[[*range(398), 399, 398]], tables[1])
    flags = ("--drop", "key", "--weights", weights)
    assert "in row 399, its 'key' is 'r394'" in refused_training(*flags)
    assert "another order" in refusal("mmd", *TABLES, *flags, ranks=3)


@pytest.mark.parametrize("method", ["hybrid", "weighted"])
def test_a_stopped_run_resumes_to_the_same_bits_or_on_other_ranks(tables, method):
    flags = ["--method", method, "--steps", 1000, "--batch", 64, "--ensemble", 2]
    resumable = [*flags, "--checkpoint", "state.h5"]
    stop_at_step(1200, "train", *TABLES, "--out", "model.h5", *resumable)
    assert "seed" in refused_training(*resumable, "--seed", 1)
    shutil.copy("state.h5", "spare.h5")
    assert train(*resumable)["resumed"]
    train(*flags, out="unbroken.h5")
    np.testing.assert_array_equal(parameters(), parameters("unbroken.h5"))
    elsewhere = train(*flags, "--checkpoint", "spare.h5", ranks=2)
    assert elsewhere["resumed"]
    assert elsewhere["validation"]["r2"] > 0.9


def test_a_dry_run_gives_the_plan_and_writes_nothing(tables):
    flags = ["--steps", 10**6, "--masker-steps", 3, "--ensemble", 2]
    planned = train(*flags, "--dry-run", "--for-ranks", 2)
    assert planned["settings"]["steps"] == 10**6
    assert list(planned["estimate"]["phases"]) == ["train the masker", "train"]
    assert planned["estimate"]["seconds"] > 10
    assert not Path("model.h5").exists()


def test_defaults_grow_with_the_table():
    summary("generate", "missingness", "--out", ".", "--train-rows", 80000)
    flags = ["--train", "train.h5", "--test", "test.h5", "--target", "y", "--out", "model.h5"]
    settings = summary("train", *flags, "--dry-run")["settings"]
    assert (settings["batch"], settings["hidden"]) == (256, [128, 128, 64])
    assert settings["steps"] > 2000


@pytest.mark.parametrize("flag", ["--learning-rate", "--masker-learning-rate"])
def test_divergence_names_the_step_and_a_fix(tables, flag):
    message = refused_training(*QUICK, flag, 1e30, code=1, ranks=2)
    assert "NaN" in message
    assert "at step 2;" in message
    assert f"try {flag} " in message


@pytest.mark.parametrize(
    ("labels", "flags", "words"),
    [
        (None, [], "no column 'y'"),
        (np.nan, [], "missing in every row"),
        (4.5, [], "constant"),
        ("same", [], "constant"),
        (4.5, ["--log-target"], "constant"),
        (np.r_[np.ones(300), -2, np.ones(99)], ["--log-target"], "row 301: the target 'y' is -2"),
    ],
)
def test_bad_targets_are_refused(tables, labels, flags, words):
    training, test = tables
    write(training.drop(columns="y") if labels is None else training.assign(y=labels), test)
    assert words in refused_training(*flags, ranks=2)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--weights", "w.csv"], "400"),
        (["--method", "dan", "--hidden", 8], "two hidden layers"),
        (["--method", "mask", "--lambda", 1], "--lambda has no effect"),
        (["--method", "auto", "--no-guard"], "--no-guard has no effect"),
        (["--method", "repr", "--masker", "random"], "--masker has no effect"),
        (["--steps", 5, "--epochs", 5], "keep one"),
        (["--task", "classification", "--log-target"], "for regression"),
    ],
)
def test_bad_options_are_refused(tables, flags, words):
    pd.DataFrame({"weight": np.ones(399)}).to_csv("w.csv", index=False)
    assert words in refused_training(*flags)


def test_predict_refuses_other_columns_and_damaged_models(tables):
    train(*QUICK)
    tables[1].rename(columns={"city": "town"}).to_csv("other.csv", index=False)
    assert "city" in refusal("predict", "--model", "model.h5", "--data", "other.csv", ranks=2)
    damages = {
        "parameters": lambda values: values * np.nan,
        "layers": lambda values: values + np.array([0, 0, 0, 0, 0, 0, 1], np.int32),
        "bounds": lambda values: values[::-1],
        "description": lambda text: text.replace(b'"members"', b'"member"'),
    }
    for name, damage in damages.items():
        shutil.copy("model.h5", "bad.h5")
        with h5py.File("bad.h5", "r+") as file:
            file[name][()] = damage(file[name][()])
        assert "bad.h5 is damaged" in refusal("predict", "--model", "bad.h5", "--data", "test.csv")
    assert "not an mmd_dist model" in refusal(
        "predict", "--model", "test.csv", "--data", "test.csv"
    )


def test_predict_gives_the_weights_of_a_landmark_model():
    write(table(400, 0), table(400, 1, shift=0.7))
    summary("kmm", *TABLES, "--method", "landmark", "--out", "w.csv", "--save-model", "model.h5")
    found = predict(data="train.csv", ranks=2)[0]
    np.testing.assert_allclose(found["weight"], pd.read_csv("w.csv")["weight"], atol=1e-3)
