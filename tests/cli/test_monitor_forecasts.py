"""The metrics of `monitor`: realised ones against scikit-learn, and forecasts against those."""

import numpy as np
import pandas as pd
import pytest
from production import DAYS, MODEL, days, monitor
from scipy.special import softmax
from sklearn import metrics

CLASSES = ["cat", "dog", "owl"]
SCORES = [f"p_{name}" for name in CLASSES]


def field(found, metric, name):
    return np.array([w["metrics"][metric].get(name) for w in found["windows"]], dtype=float)


def coverage(found):
    return np.mean(
        [
            band["low"] <= band["realised"] <= band["high"]
            for window in found["windows"]
            for band in window["metrics"].values()
        ]
    )


def leaning(task, seed, windows=60, size=400):
    """Each window leans its own way in `z`, which sets how noisy the label is but no score."""
    random = np.random.default_rng(seed)
    window = np.concatenate([np.full(12_000, -1), np.arange(windows * size) // size])
    x, w, z = random.normal(size=(3, len(window)))
    z += np.append(random.uniform(-1, 1, windows), 0)[window]
    rows, noise = pd.DataFrame({"x": x, "w": w, "z": z, "window": window}), np.exp(np.tanh(z))
    if task == "number":
        rows = rows.assign(p=100 * x, y=100 * (x + noise * random.normal(size=len(x))))
    elif task == "two":
        rows["p"] = 1 / (1 + np.exp(-2 * x))
        rows["y"] = (noise * random.logistic(size=len(x)) < 2 * x) * 1
    else:
        logits = np.c_[2 * x, 2 * w, 0 * x]
        rows[SCORES] = softmax(logits, axis=1)
        drawn = logits + noise[:, None] * random.gumbel(size=logits.shape)
        rows["y"] = np.array(CLASSES)[drawn.argmax(axis=1)]
    return rows[window < 0].drop(columns="window"), rows[window >= 0].copy()


def flags_for(task):
    return "--windows=window", "--target=y", "--score", ",".join(SCORES) if task == "three" else "p"


def by_sklearn(task, rows):
    if task == "number":
        rmse = metrics.mean_squared_error(rows.y, rows.p) ** 0.5
        return {"rmse": rmse, "mae": metrics.mean_absolute_error(rows.y, rows.p)}
    scores = rows[SCORES].to_numpy() if task == "three" else rows.p
    said = np.array(CLASSES)[scores.argmax(axis=1)] if task == "three" else (scores >= 0.3) * 1
    average = {"average": "macro" if task == "three" else "binary"}
    return {
        "accuracy": metrics.accuracy_score(rows.y, said),
        "auc": metrics.roc_auc_score(rows.y, scores, multi_class="ovr"),
        "f1": metrics.f1_score(rows.y, said, **average),
        "precision": metrics.precision_score(rows.y, said, **average),
        "recall": metrics.recall_score(rows.y, said, **average),
        "log_loss": metrics.log_loss(rows.y, scores),
    }


@pytest.mark.parametrize("task", ["two", "three", "number"])
def test_forecasts_follow_the_features_and_their_intervals_hold(task):
    train, test = leaning(task, 0)
    flags = *flags_for(task), *(["--threshold=0.3"] if task == "two" else [])
    found = monitor(train, test, *flags)
    real = pd.DataFrame(by_sklearn(task, rows) for _, rows in test.groupby("window"))
    assert found["reference"]["metrics"] == pytest.approx(by_sklearn(task, train), rel=1e-5)
    for metric in real:
        assert field(found, metric, "realised") == pytest.approx(real[metric], rel=1e-5)
    main = "rmse" if task == "number" else "log_loss"
    error = abs(field(found, main, "forecast") - real[main]).mean()
    assert error < 0.5 * abs(found["reference"]["metrics"][main] - real[main]).mean()
    assert 0.9 <= coverage(found) <= 0.985
    causes = pd.Series([window["cause"] for window in found["windows"]])
    assert (causes == "label").mean() < 0.1
    assert (causes[real[main].nlargest(5).index] != "none").all()
    assert (causes[real[main].nsmallest(20).index] != "features").all()
    blind = monitor(train, test.drop(columns="y"), *flags)
    assert list(field(blind, main, "high")) == list(field(found, main, "high"))
    assert "realised" not in blind["windows"][0]["metrics"][main]


@pytest.mark.parametrize("task", ["two", "three", "number"])
def test_a_change_in_the_label_is_called_that_even_if_half_the_labels_are_missing(task):
    train, test = leaning(task, 1, windows=20, size=1000)
    is_hit = np.random.default_rng(2).random(len(test)) < 0.2
    changed = {"two": 1, "three": "owl"}.get(task) or test.y + 200
    test["y"] = test.y.mask(is_hit & (test.window >= 10), changed).where(test.w > 0)
    found = monitor(train, test, *flags_for(task))
    called = [window["cause"] == "label" for window in found["windows"]]
    assert sum(called[:10]) <= 1 and sum(called[10:]) >= 9
    assert found["windows"][0]["labelled"] == (test.w[test.window == 0] > 0).sum()
    assert found["verdict"]["grade"] == "caution"


def test_an_ordinarily_hard_day_is_not_blamed_on_its_features():
    found = monitor(*days(0, 60, 200, 200), *DAYS, *MODEL)
    assert np.mean([window["cause"] != "none" for window in found["windows"]]) < 0.07


def test_intervals_widen_to_the_shocks_of_the_references_windows():
    train, test = days(0, 60, 100, 300)
    random = np.random.default_rng(1)
    for rows in train, test:
        shocks = rows.groupby("at").a.transform(lambda _: random.normal(0, 0.7))
        rows["y"] = (random.logistic(size=len(rows)) < 2 * rows.a + shocks) * 1
    assert coverage(monitor(train, test, *DAYS, *MODEL)) > 0.9
    assert coverage(monitor(train.drop(columns="at"), test, *DAYS, *MODEL)) < 0.85


def test_a_window_whose_rows_move_together_is_forecast_from_its_mean_score():
    train, test = days(0, 60, 40, 300)
    random = np.random.default_rng(1)
    for rows in train, test:
        mood = 4 * rows.groupby("at").a.transform("mean")
        rows["y"] = (random.logistic(size=len(rows)) < 2 * rows.a + mood) * 1
    errors = [
        abs(field(found, "precision", "forecast") - field(found, "precision", "realised")).mean()
        for reference in (train, train.drop(columns="at"))
        for found in [monitor(reference, test, *DAYS, *MODEL)]
    ]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize("placeholder", [0, np.nan])
@pytest.mark.parametrize("since", [0, 500])
def test_a_column_that_is_not_yet_known_does_not_give_the_label_away(placeholder, since):
    train, test = (rows.assign(paid=rows.y) for rows in days(0, 40, 10))
    test.loc[test.index[since:], "paid"] = placeholder
    found = monitor(train, test, *DAYS, *MODEL)
    gaps = field(found, "precision", "forecast") - field(found, "precision", "realised")
    assert abs(gaps[5:].mean()) < 0.06 and found["verdict"]["grade"] == "caution"


def test_the_class_of_a_score_is_found_from_its_name_or_from_the_rows():
    train, test = days(0, 20, 3)
    expected = field(monitor(train, test, *DAYS, *MODEL), "f1", "realised")
    worded = [rows.assign(y=np.where(rows.y, "fraud", "legit")) for rows in (train, test)]
    found = monitor(*worded, *DAYS, *MODEL)
    assert found["target"]["positive"] == "fraud"
    assert list(field(found, "f1", "realised")) == list(expected)
    both = [rows.assign(p_0=1 - rows.p, p_1=rows.p) for rows in (train, test)]
    found = monitor(*both, *DAYS, "--target=y", "--score=p_1,p_0")
    assert list(field(found, "f1", "realised")) == list(expected)
    tables = [
        rows.rename(columns=dict(zip(SCORES, "ABC", strict=True)))
        for rows in leaning("three", 0, 2)
    ]
    found = monitor(*tables, "--windows=window", "--target=y", "--score=C,A,B")
    expected = monitor(*tables, "--windows=window", "--target=y", "--score=A,B,C")
    assert list(field(found, "f1", "realised")) == list(field(expected, "f1", "realised"))
    assert (field(found, "accuracy", "realised") > 0.5).all()


def test_one_class_hard_scores_missing_scores_and_unknown_labels():
    train, test = (rows.assign(p=rows.p.round()) for rows in days(0, 30, 3))
    test["y"] = np.repeat(["0", "pending", "1"], 100)
    test.loc[test.index[-100:], "p"] = np.nan
    found = monitor(train, test, *DAYS, *MODEL)
    one_class, pending, unscored = (window["metrics"] for window in found["windows"])
    assert one_class["auc"]["realised"] is None and one_class["recall"]["realised"] is None
    usual = found["reference"]["metrics"]["accuracy"]
    assert pending["accuracy"]["forecast"] == pytest.approx(usual, abs=0.06)
    assert "realised" not in pending["auc"] and unscored["accuracy"]["forecast"] is None
    assert "Unknown class" in [check["name"] for check in found["verdict"]["checks"]]


def test_means_over_classes_are_forecast_where_a_class_is_absent():
    train, test = (
        rows.assign(y=rows.y.mask((rows.x > 1) & (rows.y == "owl"), "cat"))
        for rows in leaning("three", 0, 20, 2000)
    )
    test = test[test.x > 1.3]
    found = monitor(train, test, *flags_for("three"))
    rows = test[test.window == 0]
    said = np.array(CLASSES)[rows[SCORES].to_numpy().argmax(axis=1)]
    real = metrics.f1_score(rows.y, said, labels=CLASSES, average="macro", zero_division=0)
    assert field(found, "f1", "realised")[0] == pytest.approx(real)
    assert abs(field(found, "f1", "forecast") - field(found, "f1", "realised")).mean() < 0.03


def test_a_window_of_one_kind_of_row_is_not_taken_for_broken():
    train, test = days(0, 60, 20, 600)
    test = test[(test.kind == "red") | (test["at"] < "2025-03-12")]
    found = monitor(train, test, *DAYS, *MODEL)
    assert all(window["alarm"] and window["unfamiliar"] < 0.1 for window in found["windows"][10:])
    gaps = field(found, "accuracy", "forecast") - field(found, "accuracy", "realised")
    assert abs(gaps[10:].mean()) < 0.03 and found["windows"][-1]["cause"] == "features"
