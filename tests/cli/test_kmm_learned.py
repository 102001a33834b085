"""kmm under the learned kernel, which is the default."""

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from learned import LearnedModel
from weights import TABLES, read_weights, shifted_tables, weigh

PAIR = ("--train", "train.csv", "--test", "test.csv")
EVFKMM = ("--method", "evfkmm")


def population(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)).round(4), columns=list("abcdef"))
    frame["skewed"] = np.exp(random.normal(size=rows)).round(4)
    frame["holed"] = np.where(random.random(rows) < 0.3, np.nan, random.integers(0, 50, rows))
    frame["colour"] = random.choice(["red", "green", "blue", "grey", None], rows)
    return frame


def split(frame, f, seed=0):
    """Writes the tables of a selection with log odds f, and returns them with the true weights."""
    f = np.asarray(f, float)
    f = 0.9 * (f - f.mean()) / (f.std() or 1)
    is_test = np.random.default_rng(seed + 100).random(len(f)) < 1 / (1 + np.exp(-f))
    frame[~is_test].to_csv("train.csv", index=False)
    frame[is_test].to_csv("test.csv", index=False)
    return frame[~is_test], frame[is_test], np.exp(f[~is_test]) / np.exp(f[~is_test]).mean()


def mixed_split(rows=3000):
    x = population(rows)
    x["zip"] = [f"z{k}" for k in np.random.default_rng(1).integers(0, 130, rows)]
    f = (
        np.sin(2 * x.a)
        + (x.b > 0.4) * (x.colour == "red") * 3
        + x.holed.isna()
        + np.tanh(x.c) * np.tanh(x.d) * 2
    )
    return split(x, f)


def weigh_pair(*flags, **options):
    result = summary("kmm", *PAIR, "--out", "weights.h5", *flags, **options)
    return read_weights(), result


def error(weights, truth):
    return np.mean((weights - truth) ** 2) / truth.var()


@pytest.mark.parametrize("bound, has_row_weights", [(1000, False), (2.5, True)])
def test_the_solution_meets_its_optimality_conditions_in_float64(bound, has_row_weights):
    train, test, _ = mixed_split()
    own, theirs, flags = np.ones(len(train)), np.ones(len(test)), ()
    if has_row_weights:
        own, theirs = (np.random.default_rng(2).uniform(0.2, 3, len(t)) for t in (train, test))
        train = train.assign(skewed=train.skewed.mask(train.index % 200 == 0, 1e20))
        train.assign(w=own).to_csv("train.csv", index=False)
        test.assign(w=theirs).to_csv("test.csv", index=False)
        flags = ("--train-weights", "w", "--test-weights", "w", "--keep", "skewed")
    weights, result = weigh_pair("--bound", bound, "--tol", 1e-5, "--save-model", "m.h5", *flags)
    assert result["learned"]["test_share_left_out"] < 1e-6
    model = LearnedModel("m.h5")
    assert any("fenced" in column for column in model.columns) == has_row_weights
    assert {"curve", "levels"} <= {f["shape"] for term in model.terms for f in term["factors"]}
    (x, theta, variances), (y, _, _) = model.features(train), model.features(test)
    ratios = np.minimum(np.exp(model.coefficients[0] + x @ theta), bound)
    assert weights == pytest.approx(ratios * own / own.mean(), rel=2e-4)
    assert weights.mean() == pytest.approx(1, abs=1e-12)
    assert (ratios == bound).any() == (bound < 1000)
    gaps = np.average(y, 0, theirs) - np.average(x, 0, weights)
    n_eff = result["learned"]["n_eff"] * result["learned"]["kernel_strength"]
    assert abs(gaps).max() > 2e-3
    assert gaps == pytest.approx(theta / (n_eff * variances), abs=5e-5)


SHIFTS = {
    "linear": (lambda x: x.a, ["a"], 0.05),
    "curve": (lambda x: np.minimum(x.b**2, 3), ["b"], 0.15),
    "step": (lambda x: x.skewed > 1.7, ["skewed"], 0.06),
    "levels": (
        lambda x: x.colour.map({"red": 1, "blue": -1, "grey": 0.5}).fillna(0),
        ["colour"],
        0.06,
    ),
    "missing": (lambda x: x.holed.isna(), ["holed"], 0.05),
    "interaction": (lambda x: np.tanh(x.c) * np.tanh(x.e), ["c", "e"], 0.08),
}


@pytest.mark.parametrize("kind", SHIFTS)
def test_it_finds_and_names_each_kind_of_shift(kind):
    rule, columns, limit = SHIFTS[kind]
    frame = population(6000, seed=3)
    *_, truth = split(frame, rule(frame))
    weights, result = weigh_pair()
    strongest = result["terms"][0]
    assert (result["kernel"], result["method"]) == ("learned", "exact")
    assert (strongest["kind"], sorted(strongest["columns"])) == (kind, columns)
    assert strongest["strength"] == pytest.approx(0.9, abs=0.2)
    assert error(weights, truth) < limit


def test_no_shift_leaves_the_weights_near_one():
    split(population(8000), np.zeros(8000))
    weights, result = weigh_pair()
    assert np.mean((weights - 1) ** 2) < 0.015
    assert sum(term["strength"] for term in result["terms"]) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_spread_in_one_of_thirty_columns_is_corrected(seed):
    train, test = shifted_tables(2000, 2000, width=30, shift=0, seed=seed)
    test[:, 7] *= 0.3
    weights, _ = weigh(train, test)
    assert np.sqrt(np.cov(train[:, 7], aweights=weights)) == pytest.approx(0.3, abs=0.025)


@pytest.mark.parametrize("levels, rows", [(50, 1000), (600, 12000)])
def test_many_levels_are_weighed_without_pooling(levels, rows):
    random = np.random.default_rng(levels)
    odds = np.repeat([4, 1], levels // 2) / (2.5 * levels)
    train, test = (random.choice(levels, rows, p=p) for p in (odds, odds[::-1]))
    for name, codes in (("train", train), ("test", test)):
        pd.DataFrame({"state": [f"S{k}" for k in codes], "x": random.normal(size=rows)}).to_csv(
            f"{name}.csv", index=False
        )
    weights, result = weigh_pair()
    assert np.average(train >= levels // 2, weights=weights) == pytest.approx(0.8, abs=0.03)
    assert result["terms"][0]["columns"] == ["state"]


def test_levels_that_settle_other_columns_take_few_steps_on_any_ranks_and_after_a_stop():
    random = np.random.default_rng(2)
    miles = np.exp(random.normal(size=120)).round(3)
    for name, rows in (("train", 20000), ("test", 450)):
        ports = random.choice(120, rows, p=random.dirichlet(np.full(120, 0.5)))
        hours = (miles[ports] * random.lognormal(0, 0.1, rows)).round(3)
        frame = pd.DataFrame({"port": [f"p{k}" for k in ports], "miles": miles[ports]})
        frame.assign(hours=hours).to_csv(f"{name}.csv", index=False)
    expected, result = weigh_pair()
    assert result["converged"] and result["solves"]["steps"] <= 8
    stop_at_step(4, "kmm", *PAIR, "--out", "weights.h5", "--checkpoint", "c.h5")
    assert (weigh_pair("--checkpoint", "c.h5", ranks=3)[0] == expected).all()


def test_a_wide_table_is_screened_and_a_diffuse_shift_is_carried():
    train, test = shifted_tables(1500, 1500, width=200, shift=0.07)
    test[:, 150] += 0.6
    weights, result = weigh(train, test)
    assert ["150"] in [term["columns"] for term in result["terms"]]
    gaps = test.mean(0) - np.average(train, 0, weights)
    assert abs(gaps[150]) < 0.05 and abs(gaps.mean()) < 0.035


@pytest.mark.parametrize("rows, width, seed", [(600, 1000, 0), (300, 1500, 1), (1000, 920, 2)])
def test_wide_noise_has_no_terms(rows, width, seed):
    train, test = shifted_tables(rows, rows, width=width, shift=0, seed=seed)
    assert weigh(train, test)[1]["terms"] == []


def test_a_direction_in_a_wide_table_leaves_out_the_chance_columns():
    random = np.random.default_rng(0)
    train, test = random.normal(size=(2, 1500, 1000))
    test[:, :8] += 0.3
    weights, result = weigh(train, test)
    truth = np.exp(0.3 * train[:, :8].sum(1))
    assert result["terms"][0]["kind"] == "direction"
    assert error(weights, truth / truth.mean()) < 0.15


def test_a_term_too_faint_for_the_pilot_is_found_in_the_whole_sample():
    random = np.random.default_rng(0)
    train, test = random.normal(size=(2, 32000, 2))
    test += [0.8, 0.04]
    strengths = {term["columns"][0]: term["strength"] for term in weigh(train, test)[1]["terms"]}
    assert strengths == pytest.approx({"0": 0.86, "1": 0.04}, rel=0.1, abs=0.02)


@pytest.mark.parametrize("flags", [(), (*EVFKMM, "--sample-size", 500, "--shards", 3)])
def test_the_bits_are_the_same_on_any_ranks_and_after_a_stop(flags):
    mixed_split(1500)
    expected, result = weigh_pair(*flags)
    assert (weigh_pair(*flags, ranks=3)[0] == expected).all()
    for step, ranks in ((1, 1), (3, 2)):
        stop_at_step(step, "kmm", *PAIR, "--out", "weights.h5", *flags, "--checkpoint", "c.h5")
        weights, resumed = weigh_pair(*flags, "--checkpoint", "c.h5", ranks=ranks)
        assert (weights == expected).all()
        assert resumed["resumed"] and resumed["terms"] == result["terms"]


def test_a_table_larger_than_the_sample_has_the_same_bits_on_any_ranks():
    train, test = shifted_tables(40000, 35000, width=2)
    weights, _ = weigh(train, test)
    assert (weigh(train, test, ranks=3)[0] == weights).all()
    truth = np.exp(0.5 * train.sum(1))
    assert error(weights, truth / truth.mean()) < 0.01


@pytest.mark.parametrize("method", ["vfkmm", "evfkmm"])
def test_the_sampled_methods_gain_from_the_kernel(method):
    frame = population(9000)
    *_, truth = split(frame, (frame.a > 0.3) + np.tanh(frame.b) * np.tanh(frame.c))
    learned, result = weigh_pair("--method", method)
    assert result["solves"]["count"] > 8
    assert result["settings"]["shards"] == (2 if method == "evfkmm" else None)
    gaussian, _ = weigh_pair("--method", method, "--kernel", "gaussian")
    assert error(learned, truth) < error(gaussian, truth) / 3


def test_a_saved_model_weighs_rows_as_the_solve_did():
    train, *_ = mixed_split(1500)
    weights, _ = weigh_pair("--save-model", "m.h5")
    train[::-3].to_csv("some.csv", index=False)
    run("predict", "--model", "m.h5", "--data", "some.csv", "--out", "again.h5", ranks=2)
    assert read_weights("again.h5") == pytest.approx(weights[::-3], rel=1e-5)
    for isa in ("portable", "avx2"):
        flags = ("--model", "m.h5", "--data", "some.csv", "--out", f"{isa}.h5")
        run("predict", *flags, env={"MMD_DIST_ISA": isa})
        assert read_weights(f"{isa}.h5") == pytest.approx(weights[::-3], rel=1e-4)


def test_min_ess_gives_up_only_the_balance_that_it_must():
    tables = shifted_tables(1500, 1500, shift=0.7)
    assert weigh(*tables)[1]["ess"] < 0.3 * 1500
    weights, result = weigh(*tables, "--min-ess", 0.6)
    assert 0.6 * 1500 <= result["ess"] < 0.63 * 1500
    assert (np.average(tables[0], 0, weights) > 0.2).all()


def test_test_rows_beyond_reach_do_not_pile_weight_on_the_edge():
    train, test = shifted_tables(2000, 2000, width=2, shift=0)
    test[:400, 0] += 9
    weights, result = weigh(train, test)
    assert result["learned"]["test_share_left_out"] == pytest.approx(0.2, abs=0.02)
    assert result["ess"] > 1700


def test_test_rows_just_past_the_last_few_training_rows_make_no_pile():
    train, test = shifted_tables(5000, 5000, width=2, shift=0)
    train[:, 0], test[:, 0] = train[:, 0].clip(max=2), test[:, 0].clip(max=2)
    train[:5, 0], test[:10, 0], test[10:310, 0] = 3, 3, 3.3
    assert weigh(train, test)[0].max() < 20


def test_the_few_rows_of_a_rare_level_carry_all_its_test_rows():
    for name, rare, x in zip(
        ("train", "test"), (5, 300), shifted_tables(5000, 5000, width=1, shift=0), strict=True
    ):
        kinds = np.where(np.arange(5000) < rare, "rare", np.resize(["a", "b"], 5000))
        pd.DataFrame({"kind": kinds, "x": x[:, 0]}).to_csv(f"{name}.csv", index=False)
    assert weigh_pair()[0][:5].sum() == pytest.approx(300, rel=0.1)


def hazard(name, random):
    normal = random.normal(size=(2, 400, 3))
    return {
        "disjoint": (normal[0], normal[1] + 40),
        "disjoint in one column": (normal[0], normal[1] + [12, 0, 0]),
        "heavy tails": (
            random.standard_cauchy((400, 3)) ** 3,
            3 * random.standard_cauchy((400, 3)),
        ),
        "duplicates": (np.repeat(normal[0, :3], 100, 0), np.repeat(normal[0, 1:4], 100, 0)),
        "one repeated row": (np.ones((50, 3)), normal[1]),
        "two rows": (normal[0, :2], normal[1, :2]),
        "two against many": (normal[0, :2], normal[1]),
        "many against two": (normal[0], normal[1, :2]),
    }[name]


HAZARDS = [
    "disjoint",
    "disjoint in one column",
    "heavy tails",
    "duplicates",
    "one repeated row",
    "two rows",
    "two against many",
    "many against two",
]


@pytest.mark.parametrize("name", HAZARDS)
@pytest.mark.parametrize("flags", [(), EVFKMM])
def test_hazardous_tables_end_with_finite_weights(name, flags):
    weights, _ = weigh(*hazard(name, np.random.default_rng(5)), *flags)
    assert np.isfinite(weights).all() and weights.min() >= 0
    assert weights.mean() == pytest.approx(1)


@pytest.mark.parametrize(
    "flags, advice",
    [
        (("--ridge", 1, "--min-ess", 0.5), "needs --kernel learned, and --ridge asks"),
        ((*EVFKMM, "--min-ess", 0.5), "--method exact"),
        (("--bound", 0.5), "--bound 0.5"),
        ((*EVFKMM, "--save-model", "m.h5"), "--save-model"),
    ],
)
def test_options_that_do_not_fit_the_kernel_are_refused(flags, advice):
    for name, table in zip(("train.h5", "test.h5"), shifted_tables(20, 20), strict=True):
        with h5py.File(name, "w") as file:
            file["data"] = table
    assert advice in refusal("kmm", *TABLES, *flags)


def test_the_summary_and_the_report_say_what_was_learned():
    frame = population(3000).rename(columns={"a": "<a>"})
    split(frame, frame["<a>"] > 0)
    text = run("kmm", *PAIR, "--report", "page.html").stdout
    assert "step" in text.split("What carries the shift")[1].splitlines()[1]
    with open("page.html") as file:
        section = file.read().split("What carries the shift")[1].split("</section>")[0]
    assert "&lt;a&gt;" in section and "Mean weight" in section
