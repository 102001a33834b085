"""The experiments of "Efficient Sampling-Based Kernel Mean Matching", drawn as figures.

Each data set has 50,000 rows, of which the biased draw takes the training rows.
"""

import argparse
import functools
import json
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np
from harness import BUILD, DATA, ROOT, run
from matplotlib.ticker import LogLocator
from selection_bias import Table, draw, load, nmse
from splits import FOLDERS, print_header, print_row, run_kmm, scratch_folder

NAMES = {
    "covertype": "Covertype",
    "kdd": "KDD",
    "generated": "Generated, 70 columns",
    "mnist": "MNIST",
}
COLOURS = {
    "exact": "#000000",
    "ens": "#0072b2",
    "ens-train": "#009e73",
    "vfkmm": "#e69f00",
    "evfkmm": "#cc79a7",
}
# Marks differ, since the defaults' exact and ens, and vfkmm and evfkmm, nearly coincide.
MARKS = {"exact": "s", "ens": ".", "ens-train": "^", "vfkmm": "o", "evfkmm": "x"}
STYLES = {"paper": "--", "default": "-"}
# Each experiment's points: its x, then training rows, sample size and number of samples.
EXPERIMENTS = {
    "sample size (500 training rows)": [
        (500 // part, 500, 500 // part, None) for part in (20, 15, 10, 5)
    ],
    "number of samples (of 100 rows)": [(count, 500, 100, count) for count in (10, 25, 50)],
    "training rows (samples of a fifth)": [
        (rows, rows, rows // 5, None) for rows in (500, 1000, 2000)
    ],
}


def generated_table():
    shape = ("--train-rows", 50000, "--test-rows", 1, "--width", 70)
    run("generate", "gaussian", "--out", ".", *shape)
    with h5py.File("train.h5") as file:
        return Table([f"x{i}" for i in range(70)], file["data"][:], np.zeros(50000))


def flags_for(method, preset, sample_size, samples):
    flags = ["--kernel", "gaussian", "--method", method, "--preset", preset]
    if method != "exact" and (method, preset) != ("ens", "default"):
        flags += ["--sample-size", sample_size]
    if samples and method in ("vfkmm", "evfkmm"):
        flags += ["--samples", samples]
    return tuple(flags)


def measure(name, seed, ranks):
    table = generated_table() if name == "generated" else load(name, DATA / FOLDERS[name])

    @functools.lru_cache(maxsize=1)
    def truth_for(rows):
        split = draw(table, rows, 50000 - rows, seed)
        split.write(".")
        return split.weights

    @functools.cache
    def outcome(rows, flags):
        truth = truth_for(rows)
        weights, result = run_kmm(*flags, "--scale", "minmax", "--seed", seed, ranks=ranks)
        return {
            "seconds": result["seconds"],
            "nmse": nmse(weights, truth),
            "uniform": nmse(np.ones(rows), truth),
        }

    return [
        {"data": name, "experiment": experiment, "x": x, "method": method, "preset": preset}
        | outcome(rows, flags_for(method, preset, sample_size, samples))
        for experiment, points in EXPERIMENTS.items()
        for x, rows, sample_size, samples in points
        for method in COLOURS
        for preset in STYLES
    ]


def series(records, key, **wanted):
    chosen = [r for r in records if all(r[name] == value for name, value in wanted.items())]
    xs = sorted({r["x"] for r in chosen})
    return xs, [np.mean([r[key] for r in chosen if r["x"] == x]) for x in xs]


def plot(records, names, key, label, path):
    figure, grid = plt.subplots(
        3, len(names), figsize=(3 * len(names), 8), layout="constrained", squeeze=False
    )
    for row, experiment in zip(grid, EXPERIMENTS, strict=True):
        for axes, name in zip(row, names, strict=True):
            panel = {"data": name, "experiment": experiment}
            for method, colour in COLOURS.items():
                for preset, style in STYLES.items():
                    points = series(records, key, **panel, method=method, preset=preset)
                    axes.plot(
                        *points,
                        style,
                        color=colour,
                        marker=MARKS[method],
                        ms=4,
                        label=f"{method}, {preset}",
                    )
            if key == "relative":
                axes.axhline(1, color="#999999", lw=5, alpha=0.5, label="uniform weights")
            axes.set(yscale="log", xlabel=experiment, xticks=points[0])
            low, high = axes.get_ylim()
            marks = (1, 3) if high > 50 * low else (1, 2, 3, 5, 7)
            axes.yaxis.set_major_locator(LogLocator(subs=marks))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.set_title(NAMES[name] if experiment == next(iter(EXPERIMENTS)) else "")
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel(label)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    columns = (len(labels) + 1) // 2
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    figure.savefig(path, dpi=100)


def print_middle_point(records, names):
    print_header("Method", *(NAMES[name] for name in names))
    for method in COLOURS:
        cells = []
        for name in names:
            point = {
                "data": name,
                "experiment": next(iter(EXPERIMENTS)),
                "x": 100,
                "method": method,
            }
            errors = [series(records, "relative", **point, preset=p)[1][0] for p in STYLES]
            cells.append(" / ".join(f"{error:.2f}" for error in errors))
        print_row(method, *cells)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", nargs="+", choices=NAMES, default=list(NAMES))
parser.add_argument("--seeds", type=int, nargs="+", default=list(range(5)))
parser.add_argument("--ranks", type=int, default=2)
parser.add_argument(
    "--keep", type=Path, default=BUILD / "slides", help="measurements there are reused"
)
options = parser.parse_args()

options.keep.mkdir(parents=True, exist_ok=True)
records = []
for name in options.data:
    for seed in options.seeds:
        kept = options.keep.resolve() / f"{name}-seed{seed}-ranks{options.ranks}.json"
        if not kept.exists():
            with scratch_folder():
                kept.write_text(json.dumps(measure(name, seed, options.ranks)))
        records += [
            r | {"relative": r["nmse"] / r["uniform"]} for r in json.loads(kept.read_text())
        ]
figures = ROOT / "docs" / "benchmarks"
plot(records, options.data, "seconds", "total time, seconds", figures / "slides-time.png")
plot(
    records,
    options.data,
    "relative",
    "NMSE / uniform weights' NMSE",
    figures / "slides-nmse.png",
)
print("NMSE as a multiple of uniform weights', paper preset / defaults; 500 rows, samples of 100")
print_middle_point(records, options.data)
