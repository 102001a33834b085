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


@pytest.mark.parametrize("flags, limit", [((), 0.25), (("--method", "evfkmm"), 0.4)])
def test_a_shifted_category_is_found_among_more_than_the_kernel_has_room_for(flags, limit):
    train, test, truth = categories(4000, 230, 70, shifted=229)
    blind = np.exp(SHIFT * train.x)
    assert error(blind / blind.mean(), truth) > 0.5
    assert error(weigh(train, test, *flags), truth) < limit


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
