"""The default's accuracy on the shift suite's generated tables, against that of release 0.1.0."""

import numpy as np
import pytest
from harness import run
from shift_suite import GENERATED_TABLES, RULES, TABLE_FLAGS, make_case
from weights import read_weights

ROWS = 5000
# The NMSE that commit 02e0b6b gave on each of GENERATED_TABLES. Lower it as the default improves.
RELEASED = {
    "linear": [0.1094, 0.138],
    "step": [0.02655, 0.06863],
    "spread": [0.1122, 0.1008],
    "cross": [0.01982, 0.0834],
    "tree": [0.07371, 0.03758],
    "radial": [0.06615, 0.2198],
    "three_way": [0.2052, 0.211],
    "rotation": [0.07793, 0.2474],
    "levels": [0.4746, 0.255],
    "holes": [0.1629, 0.05863],
    "waves": [0.0844, 0.1473],
    "none": [0.004753, 0.01313],
}


def error_of_default(table, rule):
    case = make_case(table, rule, ROWS, seed=1)
    case.write()
    run("kmm", *TABLE_FLAGS, "--out", "weights.h5", "--quiet")
    return case.error(read_weights())


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("suite"))
        return {rule: [error_of_default(t, rule) for t in GENERATED_TABLES] for rule in RULES}


def test_the_mean_error_is_at_most_5_percent_above_the_release(errors):
    """The geometric mean, as the benchmark gives it, and the plain one, which hard cases lead."""
    now, then = (np.array([of[r] for r in RULES if r != "none"]) for of in (errors, RELEASED))
    assert np.exp(np.log(now / then).mean()) <= 1.05
    assert now.mean() <= 1.05 * then.mean()


@pytest.mark.parametrize("rule", RULES)
def test_no_case_is_much_worse(errors, rule):
    """One term more or less in the kernel moves a single case by far more than the mean."""
    np.testing.assert_array_less(errors[rule], 1.25 * np.array(RELEASED[rule]) + 0.005)
