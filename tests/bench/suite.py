"""The shift suite: the error of weights and of weighted means, beside the rivals'."""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import summary
from rival_weights import RIVALS
from shift_suite import (
    FRIENDLY_RULES,
    RULES,
    TABLE_FLAGS,
    TABLES,
    UNSEEN_TABLES,
    make_case,
    standardised,
)
from splits import geometric_mean, print_header, print_row, scratch_folder, versions
from weights import read_weights

OURS = {
    "Default": (),
    "evfkmm, learned": ("--method", "evfkmm", "--kernel", "learned"),
    "exact, Gaussian": ("--method", "exact", "--kernel", "gaussian"),
    "evfkmm, Gaussian": ("--method", "evfkmm", "--kernel", "gaussian"),
}
OUTCOMES = [
    lambda a, b, c, d: a + np.tanh(b) + c**2 / 2,
    lambda a, b, c, d: np.sin(a) + b * c / 2 + d,
    lambda a, b, c, d: np.exp(a / 2) + abs(b) + (c > 0),
    lambda a, b, c, d: np.logaddexp(0, 2 * (a + b)) + c * np.tanh(d),
]
NOISES = [0, 0.5, 1]


def simulate_outcomes(case, random, count=40):
    """Each follows four columns drawn at random, so most of them barely shifted."""
    numbers = pd.concat([case.train, case.test]).select_dtypes("number")
    z = standardised(numbers.loc[:, numbers.nunique() > 2]).clip(-4, 4)
    outcomes = np.array(
        [
            OUTCOMES[k % 4](*z[:, random.choice(z.shape[1], 4, replace=False)].T)
            for k in range(count)
        ]
    )
    return (outcomes - outcomes.mean(1, keepdims=True)) / outcomes.std(1, keepdims=True)


def mean_errors(outcomes, weights):
    """The RMSE against the test rows' mean, with the expected part of each level of noise."""
    shares, n = weights / weights.sum(), len(weights)
    squared = np.mean((outcomes[:, :n] @ shares - outcomes[:, n:].mean(1)) ** 2)
    noise_part = shares @ shares + 1 / (outcomes.shape[1] - n)
    return {f"noise {noise}": np.sqrt(squared + noise**2 * noise_part) for noise in NOISES}


def measure(table, rule, rows, seed, methods):
    case = make_case(table, rule, rows, seed)
    case.write()
    outcomes, matrices = simulate_outcomes(case, np.random.default_rng(seed)), case.matrices()
    for method in methods:
        if method in OURS:
            summary("kmm", *TABLE_FLAGS, "--out", "weights.h5", "--seed", seed, *OURS[method])
        weights = read_weights() if method in OURS else RIVALS[method](*matrices)
        place = {"table": table, "rule": rule, "rows": rows, "seed": seed, "method": method}
        yield place | {"error": case.error(weights)} | mean_errors(outcomes, weights)


def show(rows, results):
    shifted = results[results.rule != "none"]
    groups = {rule: results[results.rule == rule] for rule in results.rule.unique()} | {
        "First six rules": results[results.rule.isin([rule.__name__ for rule in FRIENDLY_RULES])],
        "Unseen tables": shifted[shifted.table.isin(UNSEEN_TABLES)],
        "All but none": shifted,
    }
    methods = results.method.unique()

    def print_figures(title, group, column, statistic=geometric_mean, digits=3):
        figures = group.groupby("method")[column].agg(statistic)
        if len(figures):
            print_row(title, *(f"{figures[method]:.{digits}f}" for method in methods))

    print_header(f"{rows:,} rows", *methods)
    for title, group in groups.items():
        print_figures(title, group, "error", "mean" if title == "none" else geometric_mean)
    print_figures("Worst case", shifted, "error", "max")
    for noise in NOISES:
        print_figures(f"RMSE of means, noise {noise}", results, f"noise {noise}", digits=4)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, nargs="+", default=[16000, 2500, 200])
parser.add_argument("--seeds", type=int, nargs="+", default=[1])
parser.add_argument("--tables", nargs="+", default=TABLES + UNSEEN_TABLES)
parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
parser.add_argument("--methods", nargs="+", choices=[*OURS, *RIVALS], default=[*OURS, *RIVALS])
parser.add_argument("--save", help="a CSV file for every case's figures")
options = parser.parse_args()
warnings.simplefilter("ignore")
print(versions("scikit-learn", "lightgbm"))
found = []
for rows in options.rows:
    with scratch_folder():
        found.append(
            pd.DataFrame(
                result
                for table in options.tables
                for rule in options.rules
                for seed in options.seeds
                for result in measure(table, rule, rows, seed, options.methods)
            )
        )
    show(rows, found[-1])
    if options.save:
        pd.concat(found).to_csv(options.save, index=False)
