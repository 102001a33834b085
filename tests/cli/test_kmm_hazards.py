"""What users of other weighting tools run into, and bad input."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from weights import GAUSSIAN, TABLES, shifted_tables, weigh, write_matrix

METHODS = {
    f"{kernel} {name}": ("--kernel", kernel, "--method", name)
    for kernel, names in [("learned", "exact evfkmm"), ("gaussian", "exact evfkmm landmark")]
    for name in names.split()
}


@pytest.fixture
def tables():
    train, test = shifted_tables()
    write_matrix("train.h5", train)
    write_matrix("test.h5", test)


def warnings_of(*arguments):
    return " ".join(weigh(*arguments)[1]["warnings"])


@pytest.mark.parametrize(
    "flags", [*(f for f in METHODS.values() if "gaussian" in f), ("--preset", "paper")]
)
def test_duplicates_and_constant_columns_solve(flags):
    train, test = shifted_tables()
    train = train[np.arange(300) % 7]
    train[:, 1] = test[:, 1] = 5
    _, result = weigh(train, test, *flags)
    assert result["converged"] and result["mmd2_after"] < result["mmd2_before"]


@pytest.mark.parametrize("method", METHODS)
def test_tables_of_one_repeated_row_get_equal_weights(method):
    weights, _ = weigh(np.ones((50, 2)), np.ones((60, 2)), *METHODS[method])
    assert weights == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rows", [300, 6000])
def test_a_table_against_itself_gets_weights_of_one(rows):
    table = shifted_tables(rows)[0]
    weights, result = weigh(table, table, *GAUSSIAN)
    assert weights == pytest.approx(1, abs=1e-3)
    assert 0 <= result["mmd2_before"] < 1e-7 and 0 <= result["mmd2_after"] < 1e-7


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_units_and_origin_do_not_matter(scale):
    train, test = shifted_tables()
    expected, _ = weigh(train, test, "--scale", scale)
    for factor, offset in [(1000, 0), (1, 1e9)]:
        weights, _ = weigh(factor * train + offset, factor * test + offset, "--scale", scale)
        assert weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("flags", [("ens-train",), ("vfkmm", "--samples", 1), ("evfkmm",)])
def test_no_row_is_left_out_of_the_samples(flags):
    table = shifted_tables(1001)[0]
    weights, _ = weigh(table, table, "--sample-size", 250, "--ridge", 30, "--method", *flags)
    assert weights.min() > 0.5


def test_a_useless_bandwidth_gets_a_warning():
    assert "identity" in warnings_of(*shifted_tables(), "--sigma", 0.001)
    assert "all ones" in warnings_of(*shifted_tables(), "--sigma", 1e4)


def test_test_rows_outside_the_support_get_a_warning():
    train, test = shifted_tables(shift=0)
    assert warnings_of(train, test) == ""
    test[:100, 2] += 20
    assert "25% of the test rows lie outside the training support" in warnings_of(train, test)
    # Each column's range is covered, but not their combination.
    along, across = shifted_tables(width=1, shift=0)
    warning = warnings_of(np.hstack([along, along]), np.hstack([across, -across]))
    assert "far from every training row" in warning and "mmd_dist train" in warning


@pytest.mark.parametrize(
    "change, expected",
    [({"city": ["lima", "oslo"] * 100}, "levels of 'city'"), ({"x": np.nan}, "'x' is missing")],
)
def test_the_support_warning_counts_whole_columns_and_stands_alone(change, expected):
    table = pd.DataFrame({"x": np.linspace(0, 1, 200), "city": ["Lima", "Oslo"] * 100})
    table.to_csv("a.csv", index=False)
    table.assign(**change).to_csv("b.csv", index=False)
    warnings = summary("kmm", "--train", "a.csv", "--test", "b.csv", "--keep", "x,city")["warnings"]
    [support] = [warning for warning in warnings if "training support" in warning]
    assert support.startswith("100% ") and expected in support
    assert "of the shift" in warnings[-1] and "--ridge" not in warnings[-1]


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_a_long_tail_gets_a_note_where_it_hides_a_shift(scale):
    train, test = shifted_tables()
    for table in (train, test):
        table[:, 2] = np.exp(4.5 * table[:, 2])
    assert "extreme values" not in warnings_of(train, test, "--scale", scale)
    gaussian = warnings_of(train, test, "--scale", scale, "--kernel", "gaussian")
    assert "extreme values set the scale of '2'" in gaussian
    assert "extreme values" in run("mmd", *TABLES, "--scale", scale).stderr


def test_weights_that_leave_most_of_the_shift_get_a_warning():
    assert "of the shift" in warnings_of(*shifted_tables(shift=1), "--ridge", 1e4)


@pytest.mark.parametrize("ridge", [3e-4, 1e-4, 1e-6])
def test_small_ridges_converge(ridge):
    assert weigh(*shifted_tables(500, 500, width=3), "--ridge", ridge)[1]["converged"]


def test_a_tight_bound_shows_in_the_summary():
    weights, result = weigh(*shifted_tables(), "--bound", 2)
    assert result["weights"]["share_at_bound"] == (weights > 1.999999).mean() > 0.1
    assert "--bound 2" in " ".join(result["warnings"])
    assert all(column["weighted_shift"] < column["shift"] for column in result["columns"])


@pytest.mark.parametrize(
    "method, rows", [(name, 300) for name in METHODS] + [("gaussian exact", 3100)]
)
@pytest.mark.parametrize("limit", [("--max-steps", 1), ("--tol", 1e-30)])
def test_a_solve_that_stops_short_fails_with_its_residual(method, rows, limit):
    train, test = shifted_tables(rows, shift=1)
    write_matrix("train.h5", train)
    write_matrix("test.h5", test)
    result = run("kmm", *TABLES, "--out", "w.h5", *METHODS[method], *limit, "--json", code=1)
    assert '"converged": false' in result.stdout
    assert "no convergence" in result.stderr and "residual" in result.stderr
    assert not Path("w.h5").exists()


@pytest.mark.parametrize(
    "train, cause",
    [("a,b\n1,2\n", "one row"), ("a,b\n", "no rows"), ("c,d\n1,2\n3,4\n", "column")],
)
def test_unusable_tables_are_refused(train, cause):
    Path("a.csv").write_text(train)
    Path("b.csv").write_text("a,b\n1,2\n3,5\n")
    assert cause in refusal("kmm", "--train", "a.csv", "--test", "b.csv", "--out", "w.csv", ranks=3)
    assert sorted(os.listdir()) == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("--bound", 0.5, "--epsilon", 0.1), "below 1 - epsilon"),
        (("--ridge", -1), "at least 0"),
        (("--sigma", "wide"), "a number or median"),
        (("--samples", 2.5), "whole number"),
        (("--method", "evfkm"), "did you mean evfkmm"),
        (("--output", "w.csv"), "did you mean --out"),
        (("--drop", "0", "1"), "takes commas"),
        (("--rigde", 1), "did you mean --ridge"),
        (("--ridge", 1, "--ridge", 2), "twice"),
        (("--ridge", "--quiet"), "needs a value"),
        (("--method", "exact", "--shards", 2), "does not apply"),
        (("--method", "ens", "--shards", 401), "400 test rows"),
        (("--method", "landmark", "--preset", "paper"), "--ridge above 0"),
        (("--method", "evfkmm", "--landmarks", 5, "--compress", "off"), "keep one"),
        (("--save-model", "m.h5", *GAUSSIAN), "--method landmark"),
        (("--out", "train.h5"), "would overwrite"),
        (("--out", "w.txt"), ".h5|.csv"),
        (("--out", "nowhere/w.h5"), "folder does not exist"),
        (("--out", "w.h5", "--checkpoint", "w.h5"), "would overwrite"),
        (("stray",), "unexpected argument"),
    ],
)
def test_bad_options_are_refused_by_name(tables, flags, cause):
    assert cause in refusal("kmm", *TABLES, *flags)
    assert sorted(os.listdir()) == ["test.h5", "train.h5"]


def test_an_input_is_safe_under_any_name(tables):
    os.symlink("train.h5", "link.h5")
    flags = ("--train", "train.h5:/data", "--test", "test.h5", "--out", "./link.h5")
    assert "would overwrite" in refusal("kmm", *flags)


def test_a_job_too_large_for_memory_says_what_it_needs():
    train, test = shifted_tables(1000000, 10, width=1)
    write_matrix("train.h5", train)
    write_matrix("test.h5", test)
    for flags in [(*GAUSSIAN, "--sample-size", 1000000), ("--solver", "ipm")]:
        message = refusal("kmm", *TABLES, *flags, code=1, ranks=2)
        assert "not enough memory" in message and " TB" in message


def test_help_is_printed_once():
    assert run(ranks=3).stdout.count("Usage:") == 1
    assert "Example:" in run("kmm", "--help").stdout
    assert "did you mean kmm" in refusal("kmn", ranks=2)
    assert "needs --train" in refusal("kmm")


def test_fewer_rows_than_ranks():
    train, test = shifted_tables(3, 2)
    for method in METHODS:
        assert weigh(train, test, *METHODS[method], ranks=5)[0].sum() == pytest.approx(3)
    assert summary("kmm", *TABLES)["n_train"] == 3
