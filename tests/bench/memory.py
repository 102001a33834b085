"""memory [forecast|caps]: --dry-run's memory beside the real peak; and every kind of job under
limits on address space."""

import argparse
import os

import caps
from footprint import foretold_and_peak, write_tables
from splits import scratch_folder

SHAPES = {"tall": (200_000, 8), "square": (8000, 64), "wide": (2000, 1000), "short": (200, 10_000)}
GAUSSIAN = "kmm --kernel gaussian --method"
JOBS = {
    "learned": "kmm",
    "learned evfkmm": "kmm --kernel learned --method evfkmm",
    **{name: f"{GAUSSIAN} {name}" for name in ("exact", "ens", "ens-train", "vfkmm", "landmark")},
    "evfkmm": f"{GAUSSIAN} evfkmm",
    "compressed": f"{GAUSSIAN} evfkmm --compress on",
    "ipm": f"{GAUSSIAN} exact --solver ipm",
    **{m: f"train --steps 20 --method {m}" for m in ("auto", "baseline", "jan", "hybrid")},
    "weighted": "train --steps 20 --method weighted --kernel gaussian",
}
# These take time or memory in the square of the rows.
MAX_ROWS = dict.fromkeys(["exact", "ens", "ens-train", "vfkmm", "evfkmm"], 20_000) | {"ipm": 2000}


def compare_forecasts(shapes, ranks):
    print("| Job | " + " | ".join("{:,} × {:,}".format(*SHAPES[s]) for s in shapes) + " |")
    cells, ratios = {name: [] for name in JOBS}, []
    for rows, columns in map(SHAPES.get, shapes):
        tables = write_tables(rows, columns)
        for name, words in JOBS.items():
            if rows > MAX_ROWS.get(name, rows):
                cells[name].append("")
                continue
            foretold, peak = foretold_and_peak(*words.split(), *tables, ranks=ranks)
            cells[name].append(f"{foretold:.0f} / {peak:.0f}")
            ratios.append(foretold / peak)
    for name, row in cells.items():
        print(f"| {name} | " + " | ".join(row) + " |")
    print(f"Forecast over peak: {min(ratios):.2f} to {max(ratios):.2f}, in {len(ratios)} runs")


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def sweep_caps(ranks):
    caps.write_inputs()
    longest = 0
    for name, words in caps.JOBS.items():
        refused = []
        for cap in caps.CAPS:
            start = children_seconds()
            refused += [] if caps.succeeds_under(cap, words, ranks, timeout=600) else [cap]
            longest = max(longest, children_seconds() - start)
        print(f"{name}: one message at {refused} MB, and a result at the rest", flush=True)
    print(f"The longest of {len(caps.JOBS) * len(caps.CAPS)} runs took {longest:.1f} s of CPU time")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", nargs="?", choices=["forecast", "caps"], default="forecast")
parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
parser.add_argument("--ranks", type=int, default=1)
options = parser.parse_args()
with scratch_folder():
    if options.part == "caps":
        sweep_caps(options.ranks)
    else:
        compare_forecasts(options.shapes, options.ranks)
