"""The forecast of the test error, and the verdict that rests on it."""

import numpy as np
import pandas as pd
import pytest
from harness import run, summary
from scipy.special import expit

TABLES = ["--train", "train.csv", "--test", "test.csv", "--target", "y", "--out", "model.h5"]
QUICK = ["--steps", 400, "--hidden", "16,16", "--ensemble", 2]


def train(training, test, *flags, **options):
    training.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return summary("train", *TABLES, *flags, **options)


def scores():
    return summary("predict", "--model", "model.h5", "--data", "test.csv")["metrics"]


def check(result, name):
    return next(found for found in result["verdict"]["checks"] if found["name"] == name)


def harder_to_the_right(seed, shift, has_classes):
    random = np.random.default_rng(seed)
    x, z = random.normal(shift, 1, 6000), random.normal(size=6000)
    y = 3 * z + 4 * expit(2 * x - 1) * random.logistic(size=6000)
    return pd.DataFrame({"x": x, "z": z, "y": (y > 0) * 1 if has_classes else y + x})


@pytest.mark.parametrize("metric", ["rmse", "log_loss"])
def test_the_forecast_follows_a_shift_that_the_held_out_error_misses(metric):
    tables = [harder_to_the_right(seed, seed, metric == "log_loss") for seed in (0, 1)]
    trained = train(*tables, *QUICK, "--validation", 0.3)
    expected, real = trained["expected_error"], scores()[metric]
    assert next(iter(trained["verdict"]["checks"]))["name"] == "Expected error"
    assert expected["metric"] == metric and expected["held_out"] < real / 1.25
    assert expected["low"] < real < expected["high"] < 1.4 * real
    assert trained["verdict"]["grade"] == "good"


def test_the_forecast_is_for_masked_rows_and_in_the_units_of_the_target():
    training, test = (harder_to_the_right(seed, 0, False) for seed in (0, 1))
    training, test = (rows.assign(y=np.exp(5 + rows.y / 20)) for rows in (training, test))
    trained = train(
        training, test.assign(z=test.z.mask(test.x < 0)), "--arch=trees", "--log-target"
    )
    expected = trained["expected_error"]
    assert trained["validation"]["rmse"] < expected["forecast"]
    assert expected["low"] < scores()["rmse"] < expected["high"]


def test_test_labels_change_nothing():
    training, test = (harder_to_the_right(seed, 0, False).head(500) for seed in (0, 1))
    found = [train(training, rows, "--arch=trees") for rows in (test, test.drop(columns="y"))]
    assert found[0]["expected_error"] == found[1]["expected_error"]


def test_without_held_out_rows_it_is_unknown():
    rows = harder_to_the_right(0, 0, False).head(300)
    trained = train(rows, rows, *QUICK, "--validation", 0)
    assert trained["expected_error"]["forecast"] is None
    assert check(trained, "Expected error")["grade"] == "caution" and scores()["r2"] > 0.3


def test_a_column_beyond_its_range_is_poor_and_no_worse_than_under_trees():
    random = np.random.default_rng(0)
    north, x = random.uniform(0, 2, 4000), random.normal(size=4000)
    y = x + 3 * np.sin(np.pi * north / 2) ** 4 + 0.3 * random.normal(size=4000)
    rows = pd.DataFrame({"north": north, "x": x, "y": y})
    errors = []
    for flags in (["--arch", "trees"], QUICK):
        trained = train(rows[north < 0.8], rows[north > 0.8], *flags, code=3)
        overlap = check(trained, "Overlap")
        assert overlap["grade"] == "poor" and "'north'" in overlap["text"]
        assert trained["expected_error"]["forecast"] is None
        errors.append(scores()["rmse"])
    assert errors[1] < 1.01 * errors[0]
    shown = run("train", *TABLES, "--arch", "trees", "--report", "page.html", code=3).stdout
    assert "Expected test RMSE: unknown" in shown


def test_a_column_beyond_its_range_that_does_not_matter_is_a_caution():
    training, test = (harder_to_the_right(seed, 0, False).head(2000) for seed in (0, 1))
    spare = np.random.default_rng(2).random(2000)
    trained = train(training.assign(spare=spare), test.assign(spare=spare + 2), *QUICK)
    assert trained["verdict"]["grade"] == "caution"
    assert "'spare'" in check(trained, "Overlap")["text"]
    assert trained["expected_error"]["forecast"] == pytest.approx(scores()["rmse"], rel=0.15)


def test_sure_predictions_for_new_combinations_are_poor():
    """Each column is covered, but the two agree in training and disagree in the test rows."""
    random = np.random.default_rng(0)
    z, noise = random.normal(size=(2, 1500))
    training = pd.DataFrame({"a": z, "b": z + noise / 20, "y": (z > 0) * 1})
    trained = train(training, training.assign(b=-training.b), "--arch", "trees", code=3)
    assert check(trained, "Overlap")["grade"] == "poor"


def test_a_dead_column_is_named_and_does_no_harm():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 3000))
    rows = pd.DataFrame({"x": x, "level": 240 + 45 * z, "y": random.logistic(size=3000) < x + z})
    trained = train(rows[:2000], rows[2000:].assign(level=0), *QUICK)
    assert scores()["log_loss"] < 0.66 and "'level'" in check(trained, "Warnings")["text"]


def test_last_months_shocks_are_named_and_not_learned_under_cluster():
    def month(seed):
        random = np.random.default_rng(seed)
        day, x = random.integers(1, 32, 6000), random.normal(size=6000)
        y = 0.3 * x + random.normal(size=32)[day] + random.normal(size=6000)
        return pd.DataFrame({"day": day, "x": x, "y": y})

    training, test = month(0), month(1)
    assert "--cluster 'day'" in check(train(training, test, *QUICK), "Shared days")["text"]
    train(training, test, *QUICK, "--cluster", "day")
    assert scores()["mse"] < np.mean((test.y - training.y.mean()) ** 2)
    kept = train(training, test, "--arch", "trees", "--keep", "day")
    assert kept["verdict"]["grade"] == "good"


def curved(seed, rows=3000):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    return pd.DataFrame({"x": x, "z": z, "y": 2 * x + 5 * x.clip(0) ** 2 + z + 0.3 * noise})


@pytest.mark.parametrize("is_weighted", [False, True])
def test_rows_without_label_or_weight_cover_nothing(is_weighted):
    training = curved(0)
    pd.DataFrame({"weight": (training.x < 0) * 1}).to_csv("weights.csv", index=False)
    flags = ["--weights", "weights.csv"] if is_weighted else []
    training["y"] = training.y.where(is_weighted | (training.x < 0))
    trained = train(training, curved(1), "--arch=trees", "--fail-on=never", *flags)
    overlap = check(trained, "Overlap")
    assert overlap["grade"] == "poor" and "'x'" in overlap["text"]


def test_a_few_far_rows_widen_the_interval():
    training, test = (rows.assign(y=2 * rows.x + 0.2 * rows.z) for rows in map(curved, (0, 1)))
    test.loc[:60, ["x", "y"]] += [10, 20]
    trained = train(training.drop(columns="z"), test.drop(columns="z"), "--arch=trees")
    found = check(trained, "Expected error")
    assert found["grade"] == "caution" and "'x'" in found["text"]
    assert trained["expected_error"]["high"] > 0.8 * scores()["rmse"]


def test_new_customers_among_known_ones_widen_the_interval():
    random = np.random.default_rng(0)
    x, z, own = random.normal(size=(3, 520))
    customers = pd.DataFrame({"x": x, "z": z, "y": 2 * x + 2 * own})
    training, test = (
        rows.assign(v=random.normal(size=len(rows))).eval("y = y + v")
        for rows in (pd.concat([customers[:400]] * 10), pd.concat([customers[120:]] * 5))
    )
    trained = train(training, test, "--arch=trees")
    assert scores()["rmse"] < 1.5 * trained["expected_error"]["high"]


def test_a_few_rows_of_a_rare_class_are_a_caution():
    training, test = (rows.assign(y=(rows.x > 2.6) * 1) for rows in map(curved, (0, 1)))
    assert check(train(training, test, "--arch=trees"), "Expected error")["grade"] == "caution"


def test_trees_tell_hundreds_of_levels_apart():
    random = np.random.default_rng(0)
    shop = random.integers(600, size=14_000)
    y = 3 * random.normal(size=600)[shop] + 0.5 * random.normal(size=len(shop))
    rows = pd.DataFrame({"shop": [f"s{k}" for k in shop], "y": y})
    train(rows[:12_000], rows[12_000:], "--arch=trees")
    assert scores()["rmse"] < 0.7


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_class_that_was_copied_to_balance_the_table_is_weighed_down(ranks):
    training, test = (
        rows.assign(y=(rows.x + np.random.default_rng(k).logistic(size=8000) > 2.5) * 1)
        for k, rows in enumerate([curved(5, 8000), curved(6, 8000)])
    )
    train(training, test, "--arch=trees")
    clean = scores()["log_loss"]
    balanced = pd.concat([training, *[training[training.y == 1]] * 7])
    trained = train(balanced, test, "--arch=trees", ranks=ranks)
    assert trained["verdict"]["grade"] == "good" and "weighed down" in " ".join(trained["warnings"])
    assert scores()["log_loss"] < 1.03 * clean
    assert (
        trained["expected_error"]["low"] < clean < trained["expected_error"]["high"] < 1.4 * clean
    )
    train(balanced, test, "--arch=trees", "--cluster=none")
    assert scores()["log_loss"] > 1.5 * clean
    named = train(balanced, test, "--method=baseline", "--steps=50")
    assert "as often as another's" in " ".join(named["warnings"])


def test_rows_that_repeat_by_chance_or_in_both_tables_keep_their_weight():
    training, test = (rows.assign(y=(rows.y > 10) * 1) for rows in map(curved, (0, 1)))
    in_both = [pd.concat([rows, *[rows[rows.y == 1]] * 8]) for rows in (training, test)]
    for pair in [training.round(), test.round()], [pd.concat([training] * 3), test], in_both:
        trained = train(*pair, "--arch=trees")
        assert "as often as" not in " ".join(trained["warnings"])


def test_trees_notice_columns_that_shift_only_together():
    random = np.random.default_rng(0)
    a, noise, error = random.normal(size=(3, 4000))
    b = 0.98 * a + 0.2 * noise
    training, test = (
        pd.DataFrame({"a": a, "b": sign * b, "y": a + sign * b + sign * a * b + 0.3 * error})
        for sign in (1, -1)
    )
    trained = train(training, test, "--arch=trees", "--fail-on=never")
    assert check(trained, "Overlap")["grade"] != "good"


def test_predict_tells_of_rows_in_a_gap_or_where_no_row_had_a_label():
    rows = curved(0)
    training = rows.assign(y=rows.y.where(rows.z < 0.5))[rows.x.abs() > 0.5]
    known = training.dropna()
    train(training, known, "--arch=trees")
    assert not summary("predict", "--model", "model.h5", "--data", "test.csv")["warnings"]
    rows.to_csv("new.csv", index=False)
    told = " ".join(summary("predict", "--model", "model.h5", "--data", "new.csv")["warnings"])
    assert "'x' lies in a gap" in told and "'z' lies far outside" in told


def test_predict_tells_of_any_gap_and_of_a_level_that_had_no_label():
    rows = curved(0).assign(hour=np.arange(3000) % 24, shop=np.repeat(list("abc"), 1000))
    training = rows.assign(y=rows.y.where(rows.shop != "c"))
    train(training[~rows.hour.isin([3, 12, 13, 15, 16])], rows, "--arch=trees", "--fail-on=never")
    for new, told in (rows[rows.hour == 3], "lies in a gap"), (rows[2000:2001], "level"):
        new.to_csv("new.csv", index=False)
        predicted = summary("predict", "--model", "model.h5", "--data", "new.csv")
        assert told in " ".join(predicted["warnings"]) and predicted["outside"]["rows"] == len(new)


def test_a_new_pair_of_usual_values_is_a_caution():
    random = np.random.default_rng(0)
    hour, is_off = random.integers(24, size=6000), random.random(6000) < 0.3
    y = np.sin(hour / 3) * np.where(is_off, -2, 2) + 0.2 * random.normal(size=6000)
    rows = pd.DataFrame({"hour": hour, "off": is_off * 1, "y": y})
    is_new = is_off & (hour >= 6) & (hour < 20)
    trained = train(rows[:4000][~is_new[:4000]], rows[4000:], "--arch=trees", "--fail-on=never")
    assert "'hour' and 'off'" in check(trained, "Overlap")["text"]


def test_cells_that_only_unlabelled_rows_lack_are_still_masked():
    training, test = (
        rows.assign(x=rows.x.where(rows.index % 3 > 0)) for rows in map(curved, (0, 1))
    )
    trained = train(training.assign(y=training.y.where(training.x.notna())), test, "--arch=trees")
    assert trained["method"] == "mask"
    assert trained["expected_error"]["low"] < scores()["rmse"] < trained["expected_error"]["high"]


def test_copies_are_weighed_down_beside_a_doubled_test_table_and_make_no_codes():
    training, test = (
        rows.assign(n=(rows.z * 12).round(), y=(rows.x + noise > 2) * 1)
        for k, rows in enumerate(map(curved, (5, 6)))
        for noise in [np.random.default_rng(k).logistic(size=3000)]
    )
    balanced = pd.concat([training, *[training[training.y == 1]] * 5])
    trained = train(balanced, pd.concat([test] * 2), *QUICK)
    assert "weighed down" in " ".join(trained["warnings"])
    assert trained["inputs"]["categorical_columns"] == 0
