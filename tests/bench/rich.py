"""Rich shifts: the error and time of the weights beside LightGBM's odds, on one core each.

Our time is the whole command's. LightGBM's leaves out starting Python and reading the tables.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm_odds import (
    add_keep_option,
    add_timing_options,
    case_folder,
    read_tables,
    remembered,
    timed_kmm,
    timed_weights,
)
from rich_shifts import HELD_OUT, KINDS, TUNING, make_case
from selection_bias import relative_nmse
from splits import geometric_mean, print_header, print_row, versions

METHODS = {"default": (), "evfkmm": ("--method", "evfkmm"), "vfkmm": ("--method", "vfkmm")}
GROUPS = {"Tuning half": TUNING, "Held-out half": HELD_OUT, "All": list(KINDS)}


def name_of(kind, rows, seed):
    return f"{kind}-{rows}" + (f"-seed{seed}" if seed else "")


def write_case(kind, rows, seed):
    """Writes the tables unless they are there, and returns the true weights."""
    if not Path("truth.npy").exists():
        case = make_case(kind, rows, seed)
        case.train.to_parquet("train.parquet", index=False)
        case.test.to_parquet("test.parquet", index=False)
        np.save("truth.npy", case.weights)
    return np.load("truth.npy")


def run_rival(truth):
    weights, cost, _ = timed_weights(*read_tables("train", "test"))
    np.save("lightgbm.npy", weights)
    return {"nmse": relative_nmse(weights, truth)} | cost


def measure(kind, rows, options):
    with case_folder(options.keep, name_of(kind, rows, options.seed)):
        truth = write_case(kind, rows, options.seed)
        rival = {"nmse": np.nan, options.clock: np.nan}
        if rows <= options.rival_rows:
            rival = remembered("lightgbm.json", lambda: run_rival(truth), options.rerun)
        place = {"kind": kind, "rows": rows}
        found = [place | rival | {"method": "LightGBM", "seconds": rival[options.clock]}]
        for method in options.methods:
            weights, result = timed_kmm(*METHODS[method], "--seed", options.seed)
            figures = {"nmse": relative_nmse(weights, truth), "seconds": result[options.clock]}
            found.append(place | figures | {"method": method, "grade": result["verdict"]["grade"]})
    print(kind, rows, *(f"{r['method']} {r['nmse']:.3f}" for r in found), file=sys.stderr)
    return found


def print_summaries(ratios, blanks):
    """Each row has a cell for each of `ratios`, after as many empty ones as `blanks` gives."""

    def print_summary(title, kinds, statistic):
        cells = []
        for ratio, count in zip(ratios, blanks, strict=True):
            cells += [""] * count + [f"{statistic(ratio[kinds]):.2f}"]
        print_row(title, *cells)

    for title, kinds in GROUPS.items():
        if kinds := [kind for kind in kinds if kind in ratios[0].index]:
            print_summary(f"{title}, geometric mean", kinds, geometric_mean)
            print_summary(f"{title}, worst", kinds, max)


def show_size(title, ours, rival, name):
    print_header(title, "NMSE", name, "Ratio", "Seconds", name, "Ratio", "Verdict")
    errors, times = ours.nmse / rival.nmse, ours.seconds / rival.seconds
    for kind in ours.index:
        print_row(
            kind,
            *(f"{side.nmse[kind]:.3f}" for side in (ours, rival)),
            f"{errors[kind]:.2f}",
            *(f"{side.seconds[kind]:.1f}" for side in (ours, rival)),
            f"{times[kind]:.2f}",
            ours.grade[kind],
        )
    print_summaries([errors, times], [2, 2])


def show_growth(method, results):
    """The factors on error and time, scaled to ten times the rows."""
    titles, ratios = [], []
    for (few, small), (many, large) in itertools.pairwise(results.groupby("rows")):
        titles += [f"{what}, {few:,} to {many:,}" for what in ("NMSE", "Time")]
        power = 1 / np.log10(many / few)
        ratios += [(large[column] / small[column]) ** power for column in ("nmse", "seconds")]
    if ratios:
        print_header(f"{method}, for ten times the rows", *titles)
        for kind in ratios[0].index:
            print_row(kind, *(f"{ratio[kind]:.2f}" for ratio in ratios))
        print_summaries(ratios, [0] * len(ratios))


def show(results):
    results = results.set_index("kind")
    for rows, of_size in results.groupby("rows"):
        sides = dict(list(of_size.groupby("method", sort=False)))
        for method in [name for name in sides if name in METHODS]:
            rival = "default" if method != "default" and "default" in sides else "LightGBM"
            show_size(f"{method}, {rows:,} rows", sides[method], sides[rival], rival)
    for method, of_method in results.groupby("method", sort=False):
        show_growth(method, of_method)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[50_000, 500_000, 5_000_000], help="in each table"
    )
    parser.add_argument("--rival-rows", type=float, default=np.inf, help="the most for LightGBM")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["default"])
    parser.add_argument("--save", help="a CSV file for every case's figures")
    add_keep_option(parser)
    add_timing_options(parser)
    options = parser.parse_args()
    print(versions("lightgbm"))
    cases = itertools.product(options.rows, options.kinds)
    results = pd.DataFrame(row for rows, kind in cases for row in measure(kind, rows, options))
    if options.save:
        results.to_csv(options.save, index=False)
    show(results)


if __name__ == "__main__":
    main()
