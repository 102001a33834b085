"""Estimates after rich shifts, for the hardest outcome: the true log odds, plus noise.

The truth is the test rows' own mean outcome, and the intervals are for those rows.
"""

import argparse

import numpy as np
from in_process import kmm
from rich_shifts import KINDS, as_frame, draw_sides


def measure(kind, rows, seed):
    random, (train, test) = np.random.default_rng(seed), draw_sides(kind, rows, seed)
    outcomes = [side[2] + random.normal(size=rows) for side in (train, test)]
    tables = {"train": as_frame(*train[:2]).assign(y=outcomes[0]), "test": as_frame(*test[:2])}
    result = kmm(**tables, outcome=["y"], interval="rows")
    (found,), truth = result["estimates"], outcomes[1].mean()
    errors = [f"{found[key] - truth:+.3f}" for key in ("unweighted", "weighted", "estimate")]
    interval = f"{found['low'] - truth:+.3f} to {found['high'] - truth:+.3f}"
    share = result["phases"]["estimates"]["seconds"] / result["seconds"]
    is_rich = any(term["kind"] in ("grid", "trees", "network") for term in result["terms"])
    cells = [
        f"`{kind}`",
        f"{rows:,}",
        "yes" if is_rich else "no",
        *errors,
        interval,
        result["verdict"]["grade"],
    ]
    print("|", " | ".join([*cells, f"{share:.0%}"]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    headings = "Shift|Rows|Rich terms|Error unweighted|`weighted`|`estimate`|Interval|Verdict|Time"
    print("|", headings.replace("|", " | "), "|\n|" + " --- |" * 9)
    for rows in arguments.rows:
        for kind in arguments.kinds:
            measure(kind, rows, arguments.seed)


if __name__ == "__main__":
    main()
