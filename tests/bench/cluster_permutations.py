"""The level and the power of `mmd --permutations` where rows come in clusters."""

import argparse
import warnings

import numpy as np
import pandas as pd
from in_process import mmd_dist

# The correlation of each column within a cluster.
CORRELATIONS = np.array([0.8, 0.3, 0.1, 0, 0])


def table(random, sizes, first=0, effects=None):
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    effects = random.normal(size=(len(sizes), 5)) if effects is None else effects
    noise = random.normal(size=(len(cluster), 5))
    values = np.sqrt(CORRELATIONS) * effects[cluster] + np.sqrt(1 - CORRELATIONS) * noise
    return pd.DataFrame(values, columns=list("abcde")).assign(key=first + cluster)


def apart(random, train_sizes, test_sizes):
    return table(random, train_sizes), table(random, test_sizes, len(train_sizes))


def uneven(random, count):
    return np.ceil(random.lognormal(2, 0.8, count)).astype(int)


def in_both(random):
    effects = random.normal(size=(40, 5))
    return table(random, [15] * 40, 0, effects), table(random, [5] * 40, 0, effects)


def unnamed_test(random):
    train, test = apart(random, [15] * 40, [1] * 200)
    return train, test.drop(columns="key")


def repeated(random, times):
    tables = apart(random, [1] * 100, [1] * 100)
    return [
        t.loc[t.index.repeat(k)].drop(columns="key") for t, k in zip(tables, times, strict=True)
    ]


DESIGNS = {
    "40 and 40 clusters of 10": lambda r: apart(r, [10] * 40, [10] * 40),
    "8 and 8 of 40": lambda r: apart(r, [40] * 8, [40] * 8),
    "50 and 20 of uneven size": lambda r: apart(r, uneven(r, 50), uneven(r, 20)),
    "20 of 25 and 60 of 4": lambda r: apart(r, [25] * 20, [4] * 60),
    "39 and 1 of 20": lambda r: apart(r, [20] * 39, [20]),
    "40 of 15 and 200 lone rows": unnamed_test,
    "The same 40 in both": in_both,
    "Every row 4 times, unnamed": lambda r: repeated(r, (4, 4)),
    "Training rows 6 times, unnamed": lambda r: repeated(r, (6, 1)),
}


def rejections(design, options, runs, shift=None, cluster="key"):
    """The shares of runs in which the combined, the all-columns and any column's p are 0.05."""
    found = []
    for run in range(runs):
        train, test = design(np.random.default_rng(options.seed + run))
        test = test.assign(**{name: test[name] + by for name, by in (shift or {}).items()})
        if cluster == "none":
            train, test = (t.drop(columns="key", errors="ignore") for t in (train, test))
        named = {"cluster": cluster} if cluster == "none" or "key" in train else {}
        result = mmd_dist.mmd(
            train, test, permutations=199, seed=run, progress=False, keep_report=False, **named
        ).summary
        least = min(column["p_value"] for column in result["columns"])
        found.append([result["p_combined"], result["p_value"], least])
    return np.mean(np.array(found) <= 0.05, axis=0), result["permuted"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--null-runs", type=int, default=400)
    parser.add_argument("--runs", type=int, default=50, help="for each other figure")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {}
    for name, design in DESIGNS.items():
        (combined, kernel, column), permuted = rejections(design, options, options.null_runs)
        rows[name] = {
            "permuted": permuted,
            "false alarms": combined,
            "all columns": kernel,
            "any column": column,
            "as rows": rejections(design, options, options.runs, cluster="none")[0][0],
            "a + 1": rejections(design, options, options.runs, {"a": 1})[0][0],
            "e + 0.4": rejections(design, options, options.runs, {"e": 0.4})[0][0],
        }
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
