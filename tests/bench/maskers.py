"""What each masker is worth to XGBoost, on the splits of model_splits.py that lose cells. It is
trained on the table and its masked copies, and the error is that of models.py."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from masks_xgboost import features, masked_copies
from model_splits import HELD_OUT, TUNING, Split
from splits import print_header, print_row

MASKERS = ["sampled", "learned", "pattern"]
TREES = {"max_depth": 6, "eta": 0.15, "max_bin": 64, "subsample": 0.8, "nthread": 1}
ROUNDS, COPIES = 80, 3


def error(train: pd.DataFrame, like: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    is_binary = train["y"].nunique() == 2
    settings = TREES | {"seed": seed} | ({"objective": "binary:logistic"} if is_binary else {})
    weights = np.full(len(train), len(like) / len(train))
    rows = xgboost.DMatrix(
        features(train, like), train["y"], weight=weights, enable_categorical=True
    )
    model = xgboost.train(settings, rows, ROUNDS)
    predicted = model.predict(xgboost.DMatrix(features(test, like), enable_categorical=True))
    if is_binary:
        return float(-np.log(np.where(test["y"], predicted, 1 - predicted)).mean())
    return float(np.sqrt(np.mean((predicted - test["y"]) ** 2)))


def measure(split: Split, seed: int, maskers: list[str], folder: Path) -> list[float]:
    tables = split.draw(seed)
    like = tables.train.drop(columns="y")
    flags = [*tables.write(folder), "--seed", seed, "--copies", COPIES, "--keep-original"]
    copies = (masked_copies(folder, flags, ["--masker", name]) for name in maskers)
    return [error(train, like, tables.test, seed) for train in copies]


def main() -> None:
    halves = {"tuning": TUNING, "held-out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=halves)
    parser.add_argument("--maskers", nargs="+", default=MASKERS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"xgboost {xgboost.__version__}, seeds {seeds[0]} to {seeds[-1]}; mean ± deviation")
    for half in [options.half] if options.half else halves:
        names = [f"`{name}`" for name in options.maskers]
        print_header(half.capitalize(), *names, f"{names[-1]} − {names[0]}, seed by seed")
        for split in (split for split in halves[half] if split.kind in ("blocks", "values")):
            with tempfile.TemporaryDirectory() as folder:
                runs = np.array([measure(split, s, options.maskers, Path(folder)) for s in seeds])
            columns = [*runs.T, runs[:, -1] - runs[:, 0]]
            print_row(
                split.title, *(f"{run.mean():#.4g} ± {run.std(ddof=1):.2g}" for run in columns)
            )


if __name__ == "__main__":
    main()
