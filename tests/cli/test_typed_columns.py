"""A category costs one code whatever its levels, and no single cell sets a column's scale."""

import numpy as np
import pandas as pd
import pytest
from categories import PAIR, SHIFT, categories, error, write
from harness import run, summary
from weights import gaussian, read_weights


def weigh(train, test, *flags, **options):
    write(train, test)
    run("kmm", *PAIR, "--out", "weights.h5", *flags, **options)
    return read_weights()


def with_indicators(train, test):
    both = pd.get_dummies(pd.concat([train, test]), dtype=float)
    return both[: len(train)], both[len(train) :]


@pytest.mark.parametrize("columns, levels", [(40, 20), (40, 80), (150, 100)])
def test_the_chance_gaps_of_many_levels_stay_out_of_the_weights(columns, levels):
    train, test, truth = categories(4000, columns, levels)
    assert error(weigh(train, test), truth) < 0.1


@pytest.mark.parametrize("method, columns, limit", [("exact", 230, 0.25), ("evfkmm", 10, 0.4)])
def test_the_last_of_many_categories_is_found_to_have_shifted(method, columns, limit):
    """The kernel has no room for the levels of 230."""
    train, test, truth = categories(4000, columns, 70, shifted=columns - 1)
    blind = np.exp(SHIFT * train.x)
    assert error(blind / blind.mean(), truth) > 0.5
    assert error(weigh(train, test, "--method", method), truth) < limit


@pytest.mark.parametrize(
    "flags",
    [
        ("--method", "exact"),
        ("--solver", "ipm"),
        ("--method", "evfkmm"),
        ("--method", "landmark", "--landmarks", 128),
    ],
)
def test_gaussian_weights_from_codes_are_those_from_indicators(flags):
    train, test, _ = categories(500, 2, 70, shifted=0)
    flags = (*flags, "--kernel", "gaussian", "--tol", 1e-5)
    expected = weigh(*with_indicators(train, test), *flags)
    assert expected.std() > 0.3
    np.testing.assert_allclose(weigh(train, test, *flags, ranks=2), expected, atol=0.01)


def test_mmd_from_codes_is_that_of_indicators_in_float64():
    train, test, _ = categories(400, 3, 70, shifted=1)
    train.loc[:30, "c2"] = None
    write(train, test)
    both = pd.concat([train, test]).fillna("missing")
    rows = pd.get_dummies(both.assign(x=both.x / both.x.std(ddof=0)), dtype=float).to_numpy()
    kernel, signs = gaussian(rows, rows, [1.5]), np.repeat([1, -1], 400) / 400
    assert summary("mmd", *PAIR, "--sigma", 1.5)["mmd2"] == pytest.approx(
        signs @ kernel @ signs, rel=1e-4
    )


def test_exact_means_match_every_level_of_a_coded_category():
    train, test, _ = categories(6000, 1, 70, shifted=0)
    weights = weigh(train, test, "--balance", "means")
    shares = pd.Series(weights).groupby(train.c0).sum() / weights.sum()
    np.testing.assert_allclose(shares, test.c0.value_counts(normalize=True)[shares.index], 1e-4)


def test_an_estimate_follows_the_levels_of_a_coded_category():
    train, test, _ = categories(6000, 2, 90, shifted=0)
    effect = np.log(test.c0.value_counts())
    write(train.assign(y=train.c0.map(effect).fillna(0)), test)
    (found,) = summary("kmm", *PAIR, "--outcome", "y")["estimates"]
    truth, plain = test.c0.map(effect).mean(), train.c0.map(effect).mean()
    assert abs(found["estimate"] - truth) < 0.2 * abs(plain - truth)


@pytest.mark.parametrize("levels", [300, 2000])
@pytest.mark.parametrize("flags", [(), ("--kernel", "gaussian"), ("--max-levels", 5000)])
def test_an_interval_allows_for_levels_that_the_regression_has_no_room_for(levels, flags):
    random = np.random.default_rng(0)
    shares = 1 + np.arange(levels) % 2
    old, new = random.choice(levels, 5000), random.choice(levels, 5000, p=shares / shares.sum())
    train, test = (
        pd.DataFrame({"c": codes, "x": random.normal(size=5000)}) for codes in (old, new)
    )
    write(train.assign(y=10 * (old % 2) + random.normal(size=5000)), test)
    result = summary("kmm", *PAIR, "--categorical", "c", "--outcome", "y", *flags, ranks=2)
    (found,), truth = result["estimates"], 10 * (new % 2).mean()
    assert found["imbalance"] == pytest.approx(found["weighted"] - truth, rel=0.35)
    assert found["low"] < truth < found["high"]
    assert levels == 300 or result["verdict"]["grade"] != "good"


def test_levels_without_an_effect_do_not_widen_an_interval():
    train, test, _ = categories(4000, 20, 500)
    write(train.assign(y=train.x + np.random.default_rng(1).normal(size=4000)), test)
    (found,) = summary("kmm", *PAIR, "--outcome", "y")["estimates"]
    assert abs(found["imbalance"]) < 0.05


def test_the_default_sample_of_evfkmm_counts_the_levels_of_a_coded_category():
    write(*categories(3000, 4, 80)[:2])
    result = summary("kmm", *PAIR, "--method", "evfkmm", "--kernel", "gaussian", "--dry-run")
    assert result["settings"]["sample_size"] == 6 * (4 * 80 + 1)


def with_tail(random, rows, share, size):
    x = random.lognormal(3, 0.5, rows)
    x[: int(share * rows)] = size * random.lognormal(0, 0.8, int(share * rows))
    return pd.DataFrame({"x": random.permutation(x), "a": random.normal(size=rows)})


@pytest.mark.parametrize("share", [0.004, 0.02])
def test_a_shift_in_a_real_tail_is_not_fenced_out_of_an_interval(share):
    random = np.random.default_rng(0)
    train, test = with_tail(random, 5000, share, 1e4), with_tail(random, 5000, share, 2e5)
    write(train.assign(y=train.x), test)
    (found,) = summary("kmm", *PAIR, "--outcome", "y")["estimates"]
    assert found["low"] < test.x.mean() < found["high"]


def predictions_of(train, test):
    write(train, test)
    run("train", *PAIR, "--target", "y", "--ensemble", 1, "--out", "model.h5")
    run("predict", "--model", "model.h5", "--data", "test.csv", "--out", "predicted.csv")
    return pd.read_csv("predicted.csv").prediction


@pytest.mark.parametrize("has_slip", [False, True])
def test_a_model_follows_a_real_tail_even_beside_a_wild_cell(has_slip):
    random = np.random.default_rng(0)
    train, test = (with_tail(random, 5000, 0.02, 1e4) for _ in range(2))
    train["y"] = train.x
    if has_slip:
        train.loc[0, "x"] = 1e20
    assert np.mean((predictions_of(train, test) - test.x) ** 2) < 0.03 * test.x.var()


def test_a_wild_cell_does_not_hide_a_rare_flag_from_a_model():
    random = np.random.default_rng(0)
    rows = np.arange(8000)
    train, test = (
        pd.DataFrame({"flag": (rows % 250 == 7) * 1, "a": random.normal(size=8000)})
        for _ in range(2)
    )
    train["y"] = 10 * train.flag + train.a
    train.loc[0, "flag"] = 999999
    assert predictions_of(train, test)[test.flag == 1].mean() > 7


def test_a_saved_model_of_codes_and_fences_weighs_rows_as_the_solve_did():
    train, test, _ = categories(1500, 2, 70, shifted=0)
    train.loc[3, "x"] = -1e20
    weights = weigh(train, test, "--save-model", "model.h5")
    run("predict", "--model", "model.h5", "--data", "train.csv", "--out", "again.csv")
    np.testing.assert_allclose(pd.read_csv("again.csv").weight, weights, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("value", [1e20, -9.96921e36, 999999])
@pytest.mark.parametrize("side", [0, 1])
def test_one_wild_cell_does_not_hide_its_columns_shift(value, side):
    *tables, truth = categories(3000, 2, 3)
    clean = error(weigh(*tables), truth)
    tables[side].loc[0, "x"] = value
    assert error(weigh(*tables)[1:], truth[1:]) < clean + 0.02


def test_streamed_codes_and_fences_give_the_bits_of_those_in_memory():
    train, test, _ = categories(3000, 3, 70, shifted=0)
    test.loc[5, "x"] = 1e20
    expected = weigh(train, test)
    np.testing.assert_array_equal(weigh(train, test, "--memory", "64G", ranks=3), expected)
