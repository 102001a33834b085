"""How the time of `kmm --by` grows with the groups, and how well a dry run foretells it."""

import argparse
import contextlib
import tempfile

import numpy as np
import pandas as pd
from harness import summary

FLAGS = ["kmm", "--train", "a.csv", "--test", "b.csv", "--by", "group", "--outcome", "y"]


def write(groups, rows, columns):
    """Each group has a shift of its own, in the first column."""
    random = np.random.default_rng(0)
    group, shifts = np.arange(groups * rows) % groups, random.normal(0, 0.4, groups)
    for name, is_test in (("a.csv", False), ("b.csv", True)):
        x = random.normal(size=(len(group), columns))
        x[:, 0] += is_test * shifts[group]
        frame = pd.DataFrame(x).add_prefix("x").assign(group=np.char.add("g", group.astype(str)))
        if not is_test:
            frame["y"] = x[:, 0] + np.sin(x[:, 1]) + random.normal(size=len(group))
        frame.round(4).to_csv(name, index=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--rows", type=int, default=200, help="of a group in each table")
    parser.add_argument("--columns", type=int, default=5)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    found = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for groups in options.groups:
            write(groups, options.rows, options.columns)
            for ranks in options.ranks:
                result = summary(*FLAGS, ranks=ranks)
                forecast = summary(*FLAGS, "--dry-run", "--for-ranks", ranks)["estimate"]
                in_groups = (r["phases"]["groups"]["seconds"] for r in (result, forecast))
                found.append([groups, ranks, result["seconds"], *in_groups])
    names = ["groups", "ranks", "seconds", "in groups", "foretold"]
    print(pd.DataFrame(found, columns=names).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
