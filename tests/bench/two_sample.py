"""The level and the power of `mmd --permutations` on the shift suite, beside its rivals."""

import argparse
import contextlib
import tempfile

import numpy as np
import pandas as pd
import xgboost
from harness import summary
from scipy import stats
from shift_suite import RULES, TABLE_FLAGS, TABLES, make_case

LEVEL = 0.05
TESTS = ["aggregated", "all columns", "KS", "boosted"]


def ours(case, seed):
    case.write()
    result = summary("mmd", *TABLE_FLAGS, "--permutations", 199, "--seed", seed)
    return result["p_combined"], result["p_value"], min(c["p_value"] for c in result["columns"])


def kolmogorov_smirnov(train, test):
    """Each feature's test, with Bonferroni's correction."""
    varies = np.ptp(np.vstack([train, test]), axis=0) > 0
    p_values = stats.ks_2samp(train[:, varies], test[:, varies], method="asymp").pvalue
    return p_values.min() * varies.sum()


def boosted(train, test, random):
    """A classifier learns from half of the rows, and a rank test judges its scores on the rest."""
    rows, is_test = np.vstack([train, test]), np.arange(len(train) + len(test)) >= len(train)
    learns = random.random(len(rows)) < 0.5
    settings = {"objective": "binary:logistic", "max_depth": 3, "eta": 0.1, "max_bin": 32}
    data = xgboost.DMatrix(rows[learns], is_test[learns], nthread=1)
    scores = xgboost.train(settings | {"nthread": 1}, data, 50).inplace_predict(rows[~learns])
    held_out = is_test[~learns]
    return stats.mannwhitneyu(scores[held_out], scores[~held_out], alternative="greater").pvalue


def cases(rule, runs, options, strength=0.0):
    for run in range(runs):
        seed = options.seed + run // len(TABLES)
        yield seed, make_case(TABLES[run % len(TABLES)], rule, options.rows, seed, strength)


def power(rule, strength, options):
    found = []
    for seed, case in cases(rule, options.runs, options, strength):
        train, test = case.matrices()
        rivals = kolmogorov_smirnov(train, test), boosted(train, test, np.random.default_rng(seed))
        found.append([*ours(case, seed)[:2], *rivals])
    return np.mean(np.array(found) <= LEVEL, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="of both tables together")
    parser.add_argument("--runs", type=int, default=50, help="for each rule and strength")
    parser.add_argument("--null-runs", type=int, default=1000)
    parser.add_argument("--strengths", type=float, nargs="*", default=[0.3])
    parser.add_argument("--rules", nargs="*", default=[rule for rule in RULES if rule != "none"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if options.null_runs:
            found = [ours(case, seed) for seed, case in cases("none", options.null_runs, options)]
            print(f"Share of {options.null_runs} runs without a shift that give p <= level")
            levels = {level: np.mean(np.array(found) <= level, 0) for level in (0.01, LEVEL, 0.1)}
            print(pd.DataFrame(levels, [*TESTS[:2], "any column"]), flush=True)
        for strength in options.strengths:
            powers = {rule: power(rule, strength, options) for rule in options.rules}
            table = pd.DataFrame(powers, TESTS).T
            table["lead"] = table[TESTS[0]] - table[TESTS[1:]].max(axis=1)
            print(f"\nPower at strength {strength}\n{table.round(2)}", flush=True)


if __name__ == "__main__":
    main()
