"""How often the verdict misjudges weights on rich and natural shifts, with LightGBM as referee.

The referee is LightGBM's held-out gain on the weighted tables, over its gain on the unweighted
ones: the share of the shift that it can still find.
"""

import argparse
import hashlib
import sys
import tempfile
from pathlib import Path

import natural
import numpy as np
import pandas as pd
import rich
from harness import run, summary
from lightgbm_odds import (
    PARQUET,
    add_keep_option,
    case_folder,
    fit,
    gain,
    read_tables,
    remembered,
    timed_kmm,
)
from rich_shifts import KINDS
from rival_weights import logistic_odds
from selection_bias import relative_nmse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from splits import print_header, print_row
from verdict import GRADES, faults_of, tally

FEW_ROWS = 1000
BAD, GOOD, BETWEEN = "0.5 or more", "0.2 or less", "between"


class Trials:
    """Each method named in TRIALS gives weights, and the summary that holds their verdict."""

    def __init__(self, flags, truth, seed, scratch):
        self.flags, self.truth, self.seed, self.scratch = flags, truth, seed, scratch
        self.train, self.test = read_tables("train", "test")
        self.own = self.weigh(*flags)
        self.best = self.own[0] if truth is None else truth

    def weigh(self, *flags):
        return timed_kmm(*flags, "--seed", self.seed)

    def judge(self, weights):
        given = self.scratch / "given.parquet"
        pd.DataFrame({"weight": weights / weights.mean()}).to_parquet(given)
        flags = "--weights", given, "--landmarks", 512, "--seed", self.seed
        return weights, summary("mmd", *PARQUET, *self.flags, *flags, timeout=None)

    def default(self):
        return self.own

    def true(self):
        return None if self.truth is None else self.judge(self.truth)

    def uniform(self):
        return self.judge(np.ones(len(self.train)))

    def square_root(self):
        return self.judge(np.sqrt(self.best))

    def squared(self):
        return self.judge(self.best**2)

    def shuffled(self, share):
        random, weights = np.random.default_rng(self.seed), self.best.copy()
        chosen = np.flatnonzero(random.random(len(weights)) < share)
        weights[chosen] = random.permutation(weights[chosen])
        return self.judge(weights)

    def fifth_shuffled(self):
        return self.shuffled(0.2)

    def most_shuffled(self):
        return self.shuffled(0.8)

    def logistic(self):
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
        levels = OneHotEncoder(max_categories=60, sparse_output=False)
        encoder = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")), remainder=levels
        )
        rows = encoder.fit_transform(pd.concat([self.train, self.test]))
        return self.judge(logistic_odds(*np.split(rows, [len(self.train)])))

    def half_the_columns(self):
        names = ",".join(np.random.default_rng(self.seed).permutation(self.train.columns)[::2])
        return self.judge(self.weigh("--columns", names, "--keep", names)[0])

    def few_rows(self):
        model, out, pair = self.scratch / "model.h5", self.scratch / "out.parquet", []
        for side, rows in (("train", self.train), ("test", self.test)):
            pair += [f"--{side}", self.scratch / f"{side}.parquet"]
            rows.sample(FEW_ROWS, random_state=self.seed).to_parquet(pair[-1], index=False)
        run("kmm", *pair, *self.flags, "--save-model", model, "--seed", self.seed)
        run("predict", "--model", model, "--data", "train.parquet", "--out", out)
        return self.judge(pd.read_parquet(out).weight.to_numpy(float))

    def min_ess(self):
        return self.weigh(*self.flags, "--min-ess", 0.9)


TRIALS = ["default", "true", "uniform", "square_root", "squared", "fifth_shuffled"]
TRIALS += ["most_shuffled", "logistic", "half_the_columns", "few_rows", "min_ess"]


def held_out_gain(train, test, weights):
    """LightGBM's gain on a quarter of the weighted tables, kept under a digest of the weights."""
    weights = np.asarray(weights, float) / np.mean(weights)

    def compute():
        random = np.random.default_rng(1)
        held, held_test = (random.random(len(rows)) < natural.HELD_SHARE for rows in (train, test))
        trees = fit(train[~held], test[~held_test], weights[~held])
        odds = [np.exp(trees.predict(r, raw_score=True)) for r in (train[held], test[held_test])]
        prior = np.sum(~held_test) / weights[~held].sum()
        return gain(odds[0] / prior, odds[1] / prior, prior, weights[held])

    Path("referee").mkdir(exist_ok=True)
    return remembered(f"referee/{hashlib.sha256(weights).hexdigest()[:16]}.json", compute)


def measure(case, flags, truth, options):
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(flags, truth, options.seed, Path(scratch))
        tables = trials.train, trials.test
        whole = held_out_gain(*tables, np.ones(len(trials.train)))
        for name in options.weights:
            if not (trial := getattr(trials, name)()):
                continue
            weights, result = trial
            left = max(held_out_gain(*tables, weights) / whole, 0)
            print(case, name, f"{left:.2f}", result["verdict"]["grade"], file=sys.stderr)
            yield {
                "case": case,
                "weights": name,
                "referee": left,
                "band": BAD if left >= 0.5 else GOOD if left <= 0.2 else BETWEEN,
                "shift_left": result.get("shift_left"),
                "nmse": np.nan if truth is None else relative_nmse(weights, truth),
                "ess": weights.sum() ** 2 / (weights @ weights) / len(weights),
                "grade": result["verdict"]["grade"],
                "faults": faults_of(result["verdict"]),
            }


def records(options):
    for rows in options.rows:
        for kind in [name for name in options.cases if name in KINDS]:
            case = rich.name_of(kind, rows, options.seed)
            with case_folder(options.keep, case):
                yield from measure(case, [], rich.write_case(kind, rows, options.seed), options)
    for name in [name for name in options.cases if name in natural.SPLITS]:
        case = natural.name_of(name, options.seed)
        with case_folder(options.keep, case):
            yield from measure(case, natural.write_case(name, options.seed), None, options)


def show(runs):
    print(runs.round(2).to_string(index=False), end="\n\n")
    tally(runs, ["band"])
    tally(runs, ["band", "weights"])
    missed = (runs.band == BAD) & (runs.grade == GRADES[0])
    wronged = (runs.band == GOOD) & (runs.grade == GRADES[-1])
    print("Misjudged:", runs[missed | wronged].round(2).to_string(index=False), sep="\n")
    print_header("Referee", "Runs", "Misjudged", "Mean referee", "Mean shift_left", "Mean gap")
    bands = dict(list(runs.groupby("band")))
    # LightGBM finds little under very uneven weights, however wrong they are.
    if GOOD in bands:
        bands[f"{GOOD}, less known NMSE over 0.5"] = bands[GOOD][~(bands[GOOD].nmse > 0.5)]
    for band, rows in bands.items():
        gaps = (rows.shift_left - rows.referee.clip(upper=1)).abs()
        means = (f"{column.mean():.2f}" for column in (rows.referee, rows.shift_left, gaps))
        print_row(band, len(rows), f"{(missed | wronged)[rows.index].mean():.1%}", *means)


def main():
    cases = [*KINDS, *natural.SPLITS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[50_000, 500_000], help="in each rich table"
    )
    parser.add_argument("--weights", nargs="+", choices=TRIALS, default=TRIALS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", help="a CSV file for every run's figures")
    add_keep_option(parser)
    options = parser.parse_args()
    runs = pd.DataFrame(records(options)).astype({"shift_left": float})
    if options.save:
        runs.to_csv(options.save, index=False)
    show(runs)


if __name__ == "__main__":
    main()
