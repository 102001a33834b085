"""The default weights beside LightGBM's and XGBoost's odds, on large generated tables and one core.

Our time is the whole command's. Theirs leaves out starting Python and reading the tables.
"""

import argparse

import h5py
import numpy as np
import pandas as pd
import xgboost
from harness import run
from lightgbm_odds import timed_weights
from selection_bias import relative_nmse
from splits import print_header, print_row, run_kmm, scratch_folder, timed, versions
from weights import read_weights


def xgboost_odds(train, test):
    is_test = np.repeat([0, 1], [len(train), len(test)])
    trees = xgboost.XGBClassifier(n_estimators=100, max_depth=4, tree_method="hist", n_jobs=1)
    trees.fit(np.vstack([train, test]), is_test)
    return np.exp(trees.predict(train, output_margin=True))


def read_rows(path):
    with h5py.File(path) as file:
        return file["data"][:]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=2_000_000, help="in each table")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--repeats", type=int, default=3, help="of our run, whose median is shown")
options = parser.parse_args()
print(versions("lightgbm", "xgboost-cpu"))
with scratch_folder():
    sizes = ("--train-rows", options.rows, "--test-rows", options.rows, "--width", 16)
    run("generate", "gaussian", "--out", ".", "--seed", options.seed, *sizes)
    truth = read_weights("truth.h5")
    tables = read_rows("train.h5"), read_rows("test.h5")
    of_xgboost = timed(xgboost_odds, *tables)
    of_lightgbm, cost, _ = timed_weights(*map(pd.DataFrame, tables))
    runs = sorted((run_kmm() for _ in range(options.repeats)), key=lambda pair: pair[1]["wall"])
    ours, result = runs[len(runs) // 2]
print_header("Weights", "Seconds", "Times ours", "NMSE")
for name, weights, seconds in (
    ("mmd_dist", ours, result["wall"]),
    ("LightGBM", of_lightgbm, cost["wall"]),
    ("XGBoost", *of_xgboost),
):
    error = relative_nmse(weights, truth)
    print_row(name, f"{seconds:.2f}", f"{seconds / result['wall']:.1f}", f"{error:.2g}")
print(", ".join(f"{name} {phase['seconds']:.2f} s" for name, phase in result["phases"].items()))
