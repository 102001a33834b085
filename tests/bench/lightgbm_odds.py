"""LightGBM's odds, the rival on rich and natural shifts, and the folders that keep its results."""

import contextlib
import json
import os
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from harness import summary
from splits import scratch_folder, timed
from weights import read_weights

SETTINGS = {
    "objective": "binary",
    "num_leaves": 63,
    "learning_rate": 0.15,
    "num_threads": 1,
    "verbose": -1,
}
CLIP = 1e-3  # of probabilities, since a weight of 0 would have an infinite loss
PARQUET = ("--train", "train.parquet", "--test", "test.parquet")


def read_tables(*names):
    """The tables, with text as categories whose levels they share."""
    frames = [pd.read_parquet(f"{name}.parquet") for name in names]
    rows = pd.concat(frames, ignore_index=True)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    ends = np.cumsum([len(frame) for frame in frames])
    return [rows[end - len(frame) : end] for frame, end in zip(frames, ends, strict=True)]


def fit(train, test, weights=None, seed=0):
    """Trees that tell test rows from training rows, stopped early on a tenth of both."""
    is_test = np.repeat([0, 1], [len(train), len(test)])
    weights = None if weights is None else np.concatenate([weights, np.ones(len(test))])
    rows = lightgbm.Dataset(pd.concat([train, test]), is_test, weight=weights, params=SETTINGS)
    is_aside = np.random.default_rng(seed).random(len(is_test)) < 0.1
    fitted, aside = (rows.subset(np.flatnonzero(part)) for part in (~is_aside, is_aside))
    stop = lightgbm.early_stopping(20, verbose=False)
    return lightgbm.train(SETTINGS, fitted, 5000, valid_sets=[aside], callbacks=[stop])


def timed_weights(train, test):
    """The training rows' weights, what they cost, and the function that weighs other rows."""
    wall, cpu = time.perf_counter(), time.process_time()
    trees = fit(train, test)
    fitting = {"fit_wall": time.perf_counter() - wall, "fit_cpu": time.process_time() - cpu}

    def weigh(rows):
        return np.exp(trees.predict(rows, raw_score=True)) * len(train) / len(test)

    weights = weigh(train)
    whole = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    return weights, whole | fitting | {"trees": trees.best_iteration}, weigh


def gain(of_train, of_test, prior_odds, row_weights=None):
    """The mean log likelihood of the sides under odds of weight * prior_odds, above a constant's.

    `of_train` and `of_test` are a function's weights for held-out rows of each table.
    """
    counts = np.ones(len(of_train)) if row_weights is None else row_weights

    def log_likelihood(of_train, of_test):
        p, q = ((1 / (1 + w * prior_odds)).clip(CLIP, 1 - CLIP) for w in (of_train, of_test))
        return (counts @ np.log(p) + np.log1p(-q).sum()) / (counts.sum() + len(q))

    constant = log_likelihood(np.ones(len(of_train)), np.ones(len(of_test)))
    return log_likelihood(of_train, of_test) - constant


def timed_kmm(*flags, ranks=1):
    """Our weights and the summary, which gains the whole command's "wall" and "cpu" seconds."""
    with tempfile.TemporaryDirectory() as folder:
        out, before = Path(folder, "weights.h5"), sum(os.times()[2:4])
        words = "kmm", *PARQUET, "--out", out, *flags
        result, wall = timed(summary, *words, ranks=ranks, timeout=None)
        return read_weights(out), result | {"wall": wall, "cpu": sum(os.times()[2:4]) - before}


def remembered(path, compute, again=False):
    """The JSON file's value, which is computed first if there is none."""
    path = Path(path)
    if again or not path.exists():
        path.write_text(json.dumps(compute(), indent=1) + "\n")
    return json.loads(path.read_text())


@contextlib.contextmanager
def case_folder(keep, name):
    """Works in a scratch folder, or in a lasting one under `keep`."""
    if keep:
        (keep / name).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(keep / name) if keep else scratch_folder():
        yield


def add_keep_option(parser):
    parser.add_argument(
        "--keep",
        type=lambda path: Path(path).resolve(),
        help="a folder that keeps each case's tables and LightGBM's results for later runs",
    )


def add_timing_options(parser):
    parser.add_argument(
        "--rerun", action="store_true", help="run LightGBM again, to time both sides in one run"
    )
    parser.add_argument(
        "--clock", choices=["wall", "cpu"], default="wall", help="cpu is steadier on a busy machine"
    )
