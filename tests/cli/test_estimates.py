"""--outcome, and --data with --treatment."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from scipy import stats
from scipy.special import expit

PAIR = ["--train", "train.csv", "--test", "test.csv"]
STUDY = ["--data", "study.csv", "--treatment", "t"]


def people(random, rows, shift=0.0):
    frame = pd.DataFrame(random.normal(shift, 1, (rows, 2)), columns=["a", "b"])
    frame["kind"] = random.choice(["p", "q", "r"], rows)
    return frame


def write_pair(rows=(400, 300), seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    train, test = people(random, rows[0]), people(random, rows[1], 0.4)
    train["y"] = 2 * train.a + (train.kind == "q") + noise * random.normal(size=len(train))
    train["answer"] = np.where(train.b + random.normal(size=len(train)) > 0, "yes", "no")
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train, test


def write_study(rows=600, seed=0):
    random = np.random.default_rng(seed)
    frame = people(random, rows)
    frame["t"] = (random.random(rows) < expit(frame.a - 0.5)) * 1
    frame["y"] = 2 * frame.a + frame.t * (1 + frame.a) + 0.5 * random.normal(size=rows)
    frame.to_csv("study.csv", index=False)
    return frame


def weigh(*arguments, **options):
    found = summary("kmm", *arguments, "--out", "w.csv", **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip").weight.to_numpy()


@pytest.mark.parametrize("method", ["exact", "exact --kernel gaussian", "evfkmm", "landmark"])
def test_every_method_gives_estimates_beside_the_plain_weighted_means(method):
    train, _ = write_pair()
    found, weights = weigh(*PAIR, "--outcome", "y,answer", "--method", *method.split())
    columns = {"y": train.y, "answer=no": train.answer == "no", "answer=yes": train.answer == "yes"}
    assert [estimate["name"] for estimate in found["estimates"]] == list(columns)
    for estimate, values in zip(found["estimates"], columns.values(), strict=True):
        assert estimate["weighted"] == pytest.approx(np.average(values, weights=weights), rel=1e-9)
        assert estimate["imbalance"] == pytest.approx(estimate["weighted"] - estimate["estimate"])
        assert estimate["unweighted"] == pytest.approx(values.mean(), rel=1e-9)
        assert estimate["high"] - estimate["low"] == pytest.approx(4 * estimate["se"], rel=0.06)
    assert found["estimates"][0]["low"] < 0.8 + 1 / 3 < found["estimates"][0]["high"]
    assert sum(e["estimate"] for e in found["estimates"][1:]) == pytest.approx(1, abs=1e-12)
    assert {column["name"] for column in found["columns"]} == {"a", "b", "kind"}


def test_an_outcome_that_the_features_decide_has_the_error_of_the_test_rows_mean():
    _, test = write_pair(noise=0)
    design = np.exp(test.b / 2)
    test.assign(w=design).to_csv("test.csv", index=False)
    flags = ["--outcome", "y", "--drop", "answer", "--test-weights", "w", "--balance", "means"]
    (estimate,) = summary("kmm", *PAIR, *flags)["estimates"]
    y, share = 2 * test.a + (test.kind == "q"), design / design.sum()
    assert estimate["estimate"] == pytest.approx(share @ y, abs=1e-6)
    parts = share * (y - share @ y) / np.sqrt(1 - share)
    assert estimate["se"] == pytest.approx(np.linalg.norm(parts), rel=1e-3)


def test_the_model_corrects_the_imbalance_that_is_left():
    train, test = write_pair(noise=0.1)
    found = summary("kmm", *PAIR, "--outcome", "y", "--drop", "answer", "--ridge", 1e6)
    (estimate,) = found["estimates"]
    reached = (2 * test.a + (test.kind == "q")).mean()
    assert estimate["imbalance"] == pytest.approx(train.y.mean() - reached, abs=0.03)
    assert estimate["estimate"] == pytest.approx(reached, abs=0.03)
    assert (
        "too low" in next(c for c in found["verdict"]["checks"] if c["name"] == "Estimates")["text"]
    )


def test_with_nothing_to_balance_the_interval_is_students():
    y = np.array([3.0, 5, 4, 8, 6, 7, 2, 5, 9, 1, 4, 6])
    pd.DataFrame({"g": "x", "y": y}).to_csv("train.csv", index=False)
    pd.DataFrame({"column": ["g"], "level": "x", "value": 1}).to_csv("m.csv", index=False)
    found = summary("kmm", "--train", "train.csv", "--margins", "m.csv", "--outcome", "y")
    (estimate,) = found["estimates"]
    assert estimate["se"] == pytest.approx(stats.sem(y), rel=0.03)
    reach = (estimate["high"] - y.mean()) / estimate["se"]
    assert reach == pytest.approx(stats.t.ppf(0.975, len(y) - 1), rel=1e-3)


def test_a_few_treated_rows_have_the_standard_error_of_their_mean():
    y = np.r_[np.zeros(200), 1, 2, 4, 9]
    pd.DataFrame({"x": np.arange(204) % 2, "t": y > 0, "y": y}).to_csv("study.csv", index=False)
    [found] = summary("kmm", *STUDY, "--outcome", "y")["estimates"]
    one_more_control = np.sqrt(np.mean(y[200:] ** 2)) / 200
    assert found["se"] == pytest.approx(np.hypot(y[200:].std(ddof=1) / 2, one_more_control))


def test_standard_errors_match_the_spread_over_draws():
    errors = []
    for seed in range(30):
        write_pair((200, 100), seed)
        (estimate,) = summary("kmm", *PAIR, "--outcome", "y", "--drop", "answer")["estimates"]
        errors.append((estimate["estimate"] - 0.8 - 1 / 3) / estimate["se"])
    assert 0.7 < np.sqrt(np.mean(np.square(errors))) < 1.3


def test_missing_outcomes_are_reported_and_a_share_stays_within_its_range():
    train, _ = write_pair()
    train.loc[train.b > 1, "y"] = np.nan
    train.assign(rare=train.index == 3, never=0).to_csv("train.csv", index=False)
    found, weights = weigh(*PAIR, "--outcome", "y,rare,never", "--drop", "answer")
    mean, rare, never = found["estimates"]
    has = train.y.notna()
    assert mean["weighted"] == pytest.approx(np.average(train.y[has], weights=weights[has]))
    assert mean["missing_share"] == pytest.approx(weights[~has].sum() / weights.sum())
    assert [w for w in found["warnings"] if "'y' is missing" in w and "all the rows" in w]
    assert 0 <= rare["low"] < rare["estimate"] < rare["high"]
    assert never["low"] == never["estimate"] == 0 < never["high"] < 0.03


def test_estimates_lead_the_summary_and_the_page():
    train, _ = write_pair()
    train.replace("yes", "<b>yes").to_csv("train.csv", index=False)
    text = run("kmm", *PAIR, "--outcome", "y,answer", "--report", "page.html").stdout
    assert text.index("95% interval") < text.index("Method:")
    with open("page.html") as file:
        page = file.read()
    assert page.index("95% interval") < page.index('class="verdict')
    assert "answer=&lt;b&gt;yes" in page and "<b>yes" not in page


@pytest.mark.parametrize("estimand", ["att", "atc", "ate"])
def test_a_treatment_gives_every_row_a_weight_and_the_effect(estimand):
    frame = write_study()
    found, weights = weigh(*STUDY, "--estimand", estimand, "--outcome", "y", "--balance", "means")
    treated = frame.t == 1
    over = {"att": frame[treated], "atc": frame[~treated], "ate": frame}[estimand]
    means = [np.average(frame[g][["a", "b", "y"]], 0, weights[g]) for g in (treated, ~treated)]
    for group, mean in zip((treated, ~treated), means, strict=True):
        assert mean[:2] == pytest.approx(over[["a", "b"]].mean(), abs=1e-6)
        assert weights[group].mean() == pytest.approx(1)
        assert np.all(weights[group] == 1) == over.index.equals(frame[group].index)
    (effect,) = found["estimates"]
    assert effect["weighted"] == pytest.approx(means[0][2] - means[1][2])
    assert effect["estimate"] == pytest.approx(effect["treated"] - effect["control"])
    assert effect["unweighted"] == pytest.approx(frame.y[treated].mean() - frame.y[~treated].mean())
    assert effect["low"] < 1 + over.a.mean() < effect["high"] < effect["low"] + 0.6
    column = found["columns"][0]
    groups = frame.a[treated], frame.a[~treated]
    deviation = np.sqrt(np.mean([group.var(ddof=0) for group in groups]))
    assert column["name"] == "a" and column["weighted_shift"] < 1e-5
    assert column["shift"] == pytest.approx((groups[0].mean() - groups[1].mean()) / deviation, 1e-4)
    assert column["distance"] == pytest.approx(stats.ks_2samp(*groups).statistic, abs=1e-4)


def test_att_gives_the_weights_of_the_two_groups_as_tables():
    frame = write_study()
    frame[frame.t == 0].to_csv("train.csv", index=False)
    frame[frame.t == 1].to_csv("test.csv", index=False)
    _, apart = weigh(*PAIR, "--drop", "t,y", "--kernel", "gaussian")
    _, together = weigh(*STUDY, "--outcome", "y", "--kernel", "gaussian")
    assert together[frame.t == 0] == pytest.approx(apart, abs=2e-3)


def test_ranks_own_weights_and_checkpoints_leave_the_effect_as_it_is():
    frame = write_study().sort_values("t")
    frame.assign(w=np.exp(frame.b / 3)).to_csv("study.csv", index=False)
    flags = [*STUDY, "--estimand", "ate", "--outcome", "y", "--train-weights", "w"]
    found, weights = weigh(*flags)
    for step in (2, found["solves"]["steps"] + 3):
        stop_at_step(step, "kmm", *flags, "--checkpoint", "state.h5")
        again, same = weigh(*flags, "--checkpoint", "state.h5", ranks=3)
        assert same == pytest.approx(weights, rel=1e-6)
        assert again["estimates"][0] == pytest.approx(found["estimates"][0], rel=1e-4, abs=1e-6)
    target = np.average(frame.b, weights=np.exp(frame.b / 3))
    assert np.average(frame.b, weights=weights) == pytest.approx(target, abs=0.03)


@pytest.mark.parametrize(
    ("levels", "flags"),
    [(("FALSE", "True"), []), (("0.0", "1.0"), []), (("usual", "drug"), ["--treated", "drug"])],
)
def test_the_treatment_may_be_written_in_other_ways(levels, flags):
    frame = write_study(150)
    _, expected = weigh(*STUDY, "--drop", "y")
    frame.assign(t=np.take(levels, frame.t)).to_csv("study.csv", index=False)
    assert np.array_equal(weigh(*STUDY, "--drop", "y", *flags)[1], expected)


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"t": 1}, STUDY, "has one level, '1'"),
        ({"t": True}, STUDY, "has one level, 'True'"),
        ({"t": lambda f: f.index % 21}, STUDY, "has 21 levels ('0', '1', '2', ...)"),
        ({"t": lambda f: f.t.mask(f.index == 40)}, STUDY, "missing in 1 row, first in row 41"),
        ({"t": lambda f: f.index == 0}, STUDY, "each arm needs at least 2"),
        ({"w": lambda f: f.t}, [*STUDY, "--train-weights", "w"], "each arm needs some weight"),
        ({}, [*STUDY, "--treated", "2"], "is no level of 't'"),
        ({}, [*STUDY, "--outcome", "t"], "both the treatment and an outcome"),
        ({}, [*STUDY, "--outcome", "y,Y"], "twice"),
        ({}, [*STUDY, "--outcome", "yy"], "--outcome"),
        ({"y": np.nan}, [*STUDY, "--outcome", "y"], "missing in every row"),
        ({"y": lambda f: "id" + f.index.astype(str)}, [*STUDY, "--outcome", "y"], "150 levels"),
        ({}, [*STUDY, "--train", "study.csv"], "take the place of --train"),
        ({}, STUDY[:2], "--data needs --treatment"),
        ({}, [*PAIR, "--estimand", "ate"], "--estimand needs --data"),
        ({}, [*STUDY, "--save-model", "m.h5"], "no model"),
    ],
)
def test_mistakes_get_one_message(change, flags, message):
    write_study(150).assign(**change).to_csv("study.csv", index=False)
    assert message in refusal("kmm", *flags, ranks=2 if "t" in change else 1)
