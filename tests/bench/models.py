"""Default train beside its baseline and gradient-boosted trees, on the splits of model_splits.py.
The error is RMSE for a number and log loss for classes. Defaults were tuned on seeds below 100."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from csv_split import CsvSplit
from harness import summary
from masks_xgboost import features
from model_splits import HELD_OUT, TUNING, Split
from scipy.stats import gmean
from splits import print_header, print_row

TREES = {"max_depth": 6, "eta": 0.1, "subsample": 0.8, "colsample_bytree": 0.8, "nthread": 1}
GROUPS = {
    "plain or no shift": ("none", "covariate"),
    "missing cells or drift": ("blocks", "values", "drift"),
    "time": ("time",),
}


def tree_error(tables: CsvSplit, seed: int) -> float:
    """Up to 1,000 rounds, stopped early on a tenth of the training rows."""
    like, labels, truth = tables.train.drop(columns="y"), tables.train["y"], tables.test["y"]
    classes = np.unique(labels)
    settings = TREES | {"seed": seed}
    if len(classes) <= 7:
        labels, truth = (np.searchsorted(classes, column) for column in (labels, truth))
        is_binary = len(classes) == 2
        settings["objective"] = "binary:logistic" if is_binary else "multi:softprob"
        settings |= {} if is_binary else {"num_class": len(classes)}
    rows = xgboost.DMatrix(features(like, like), labels, enable_categorical=True)
    held, fitted = map(rows.slice, np.split(np.arange(len(like)), [len(like) // 10]))
    model = xgboost.train(
        settings, fitted, 1000, evals=[(held, "held")], early_stopping_rounds=20, verbose_eval=False
    )
    test = xgboost.DMatrix(features(tables.test, like), enable_categorical=True)
    predicted = model[: model.best_iteration + 1].predict(test).astype(float)
    if len(classes) > 7:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    chances = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
    return float(-np.log(chances[np.arange(len(truth)), truth].clip(2**-24)).mean())


def network_error(folder: Path, *flags: object) -> tuple[float, str]:
    test, model = folder / "test.csv", folder / "model.h5"
    tables = ["--train", folder / "train.csv", "--test", test, "--target", "y"]
    trained = summary("train", *tables, *flags, "--out", model)
    metrics = summary("predict", "--model", model, "--data", test)["metrics"]
    return metrics.get("log_loss") or metrics["rmse"], trained["method"]


def measure(split: Split, seed: int, scratch: Path) -> dict[str, object]:
    """The tables and the rivals' errors are kept in `scratch`."""
    folder = scratch / f"{split.name}-{seed}"
    rivals = folder / "rivals.json"
    if not rivals.exists():
        tables = split.draw(seed)
        tables.write(folder)
        baseline, _ = network_error(folder, "--method", "baseline", "--seed", seed)
        rivals.write_text(json.dumps({"baseline": baseline, "trees": tree_error(tables, seed)}))
    error, method = network_error(folder, *split.flags, "--seed", seed)
    found = {"split": split.name, "kind": split.kind, "auto": error, "method": method}
    return found | json.loads(rivals.read_text())


def report(title: str, splits: list[Split], seeds: range, scratch: Path) -> None:
    print_header(title, "Chose", "`auto`", "`baseline`", "Trees", "÷ baseline", "Worst", "÷ trees")
    ratios = {}
    for split in splits:
        runs = pd.DataFrame([measure(split, seed, scratch) for seed in seeds])
        auto, baseline, trees = runs[["auto", "baseline", "trees"]].mean()
        ratios[split] = auto / trees
        print_row(
            split.title,
            ", ".join(f"`{name}` {n}" for name, n in runs["method"].value_counts().items()),
            *(f"{error:#.4g}" for error in (auto, baseline, trees)),
            f"{auto / baseline:.3f}",
            f"{(runs['auto'] / runs['baseline']).max():.3f}",
            f"{auto / trees:.3f}",
        )
    for group, kinds in GROUPS.items():
        if found := [ratio for split, ratio in ratios.items() if split.kind in kinds]:
            print(f"{group}: {gmean(found):.3f} of the trees' error, as a geometric mean")


def main() -> None:
    halves = {"tuning": TUNING, "held-out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=halves)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder that keeps tables and rivals' errors")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"xgboost {xgboost.__version__}, seeds {seeds[0]} to {seeds[-1]}")
    with tempfile.TemporaryDirectory() as scratch:
        for half in [options.half] if options.half else halves:
            report(half.capitalize(), halves[half], seeds, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
