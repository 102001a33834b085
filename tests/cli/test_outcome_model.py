"""What the outcome model adds to the weights: studies whose true effect is known."""

import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET, run, summary
from scipy.special import expit

PAIR = ["--train", "a.csv", "--test", "b.csv", "--outcome", "y"]
STUDY = ["--data", "a.csv", "--treatment", "t", "--outcome", "y"]


def coin(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)) * 1


def columns(x):
    return pd.DataFrame(x).add_prefix("x")


def effect_in(table, *flags):
    table.to_csv("a.csv", index=False)
    return summary("kmm", *STUDY, *flags)["estimates"][0]


def mean_of(train, test, *flags):
    train.to_csv("a.csv", index=False)
    test.to_csv("b.csv", index=False)
    return summary("kmm", *PAIR, *flags)


def holds(estimate, truth, within):
    return truth - within < estimate["low"] < truth < estimate["high"] < truth + within


def test_a_treated_row_beyond_the_controls_leaves_the_interval_tame():
    random = np.random.default_rng(70)
    x = random.normal(size=500)
    t = coin(random, x - 0.5)
    y = 2 * x + t * (1 + x) + random.normal(size=500)
    assert holds(effect_in(pd.DataFrame({"x": x, "t": t, "y": y})), 1 + x[t == 1].mean(), 0.5)


def test_treated_rows_that_the_weights_discount_are_estimated_and_named():
    random = np.random.default_rng(0)
    t = np.arange(2675) < 185
    x = random.normal(size=(len(t), 6)) + 1.1 * t[:, None]
    effect = effect_in(columns(x).assign(t=t * 1, y=t - x.sum(1) + random.normal(size=len(t))))
    assert holds(effect, 1, 0.5) and effect["weighted"] < 0.5
    text = " ".join(run("kmm", *STUDY, "--report", "page.html").stdout.split())
    with open("page.html") as page:
        for view in text, page.read():
            assert "of the treated, which few of the weighted rows resemble" in view
            assert "Whom it is for" in view


def test_products_that_are_faint_in_the_treatment_are_found_in_the_outcome():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 20))
    product = x[:, 1] * x[:, 2] + x[:, 3] * x[:, 4] + x[:, 5] * x[:, 6]
    t = coin(random, 0.5 * x[:, 0] + 0.1 * product - 0.5)
    y = t + x[:, 0] + 2 * product + random.normal(size=3000)
    effect = effect_in(columns(x).assign(t=t, y=y))
    assert holds(effect, 1, 0.17) and effect["weighted"] > 1.25


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_steps_bends_and_missing_cells_are_learned_where_the_weights_do_nothing(unit):
    random = np.random.default_rng(1)
    tables = []
    for shift in 0, 0.4:
        x = random.normal(shift, 1, (1500, 3))
        table = columns(x).assign(kind=random.choice(list("pqr"), 1500))
        table["x2"] = table.x2.mask(x[:, 2] > 1)
        bent = 2 * (x[:, 0] > 0.5) + np.maximum(x[:, 1], 0) * (table.kind == "q") + table.x2.isna()
        tables.append(table.assign(y=unit * (bent + 0.05 * random.normal(size=1500))))
    train, test = tables
    flags = "--ridge", 1e6, "--interval", "rows"
    (found,) = mean_of(train, test.drop(columns="y"), *flags)["estimates"]
    assert holds(found, test.y.mean(), 0.03 * unit)
    assert test.y.mean() - found["weighted"] > 0.3 * unit


def test_each_of_many_levels_has_its_effect():
    random = np.random.default_rng(2)
    effects = random.normal(size=1500)
    codes = (
        random.integers(0, 1500, 9000),
        random.choice(1500, 9000, p=expit(effects) / expit(effects).sum()),
    )
    train, test = (pd.DataFrame({"shop": [f"s{code}" for code in side]}) for side in codes)
    train["y"] = effects[codes[0]] + 0.3 * random.normal(size=9000)
    (found,) = mean_of(train, test, "--interval", "rows")["estimates"]
    assert found["estimate"] == pytest.approx(effects[codes[1]].mean(), abs=0.04)
    assert effects[codes[1]].mean() - found["weighted"] > 0.1


def test_residuals_that_the_weights_move_are_boosted():
    random = np.random.default_rng(5)
    x = random.normal(size=(24000, 4))
    hidden = 1.5 * np.sin(2 * x[:, 0]) * np.sign(x[:, 1] * x[:, 2])
    t = coin(random, hidden / 2)
    table = columns(x).assign(t=t, y=hidden + t + random.normal(size=len(t)))
    assert holds(effect_in(table, "--estimand", "ate"), 1, 0.15)


def test_an_outcome_with_missing_cells_is_estimated_for_all_the_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    t = coin(random, 0.7 * x)
    is_lost = (t == 0) & (coin(random, 2 * x) == 1) & (random.random(3000) < 0.7)
    table = pd.DataFrame({"x": x, "t": t, "y": 2 * x + t + random.normal(size=3000)})
    effect_in(table, "--out", "whole.csv")
    table["y"] = table.y.mask(is_lost)
    effect = effect_in(table, "--out", "w.csv")
    assert holds(effect, 1, 0.25) and effect["weighted"] > 1.4
    assert pd.read_csv("w.csv").equals(pd.read_csv("whole.csv"))
    quantile = summary("kmm", *STUDY, "--quantiles", 0.5)["estimates"][1]
    assert quantile["estimate"] == pytest.approx(1, abs=0.25) and quantile["weighted"] > 1.4


def test_an_arm_without_any_outcome_has_no_estimate():
    table = pd.DataFrame({"x": np.sin(np.arange(80)), "t": [0, 1] * 40})
    table.assign(y=table.x.mask(table.t == 0) + 2).to_csv("a.csv", index=False)
    found = summary("kmm", *STUDY, "--quantiles", 0.5, ranks=2)
    assert [(e["estimate"], e["low"]) for e in found["estimates"]] == [(None, None)] * 2
    assert len([warning for warning in found["warnings"] if "too few" in warning]) == 1


def test_no_events_in_either_arm_give_newcombes_interval():
    effect = effect_in(pd.DataFrame({"x": np.arange(80) // 2 % 5, "t": [0, 1] * 40, "y": 0}))
    assert effect["estimate"] == 0
    assert (effect["low"], effect["high"]) == pytest.approx((-0.09, 0.09), abs=0.005)


def test_a_loss_that_is_steep_where_the_rows_thin_out_is_not_called_good():
    random = np.random.default_rng(3)
    train, test = (columns(random.normal(shift, 1, (1000, 1))) for shift in (0, 1))
    noise = random.normal(size=1000)
    assert mean_of(train.assign(y=train.x0 + noise), test)["verdict"]["grade"] == "good"
    verdict = mean_of(train.assign(y=(train.x0**2 - 1 + noise) ** 2), test)["verdict"]
    assert verdict["grade"] == "caution" and "extreme rows" in verdict["headline"]


def test_an_interval_for_the_rows_has_their_own_noise_in_place_of_their_features():
    random = np.random.default_rng(4)
    train, test = (columns(random.normal(size=(rows, 1))) for rows in (4000, 100))
    train["y"] = 3 * train.x0 + random.normal(size=4000)
    errors = [
        mean_of(train, test, "--interval", kind)["estimates"][0]["se"]
        for kind in ("population", "rows")
    ]
    assert errors == pytest.approx(np.sqrt([9 * test.x0.var() / 100, 1 / 100 + 1 / 4000]), rel=0.06)


@pytest.mark.skipif(not HAS_PARQUET, reason="no libparquet")
def test_a_hard_case_of_the_acic_competition(shared_data):
    case = "replication == 2 and setting == 35"
    outcomes = pd.read_parquet(shared_data / "acic" / "outcomes.parquet").query(case)
    table = pd.read_parquet(shared_data / "acic" / "x.parquet")
    truth = pd.read_csv(shared_data / "acic" / "truth.csv").query(case).iloc[0]
    effect = effect_in(table.assign(t=outcomes.z.to_numpy(), y=outcomes.y.to_numpy()))
    assert effect["estimate"] == pytest.approx(truth.satt, abs=0.025 * truth.sd_y)


def test_levels_that_only_the_test_rows_have_leave_the_search_its_usual_room():
    random = np.random.default_rng(5)
    x = random.normal(size=(6000, 12))
    frame = pd.DataFrame(x).add_prefix("x")
    frame["y"] = np.sin(2 * x).sum(1) + (x * np.roll(x, 1, 1)).sum(1)
    for name in "abc":
        frame[name] = [f"L{level}" for level in random.integers(0, 3, len(frame))]
        frame.loc[5940:, name] = [f"M{level // 2}" for level in range(60)]
    frame[:3000].to_csv("train.csv", index=False)
    frame[3000:].drop(columns="y").to_csv("test.csv", index=False)
    result = summary("kmm", "--train", "train.csv", "--test", "test.csv", "--outcome", "y")
    assert result["estimates"][0]["estimate"] == pytest.approx(frame.y[3000:].mean(), abs=0.1)
