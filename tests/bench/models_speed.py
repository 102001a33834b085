"""The time of default train on one rank and on two.
Each is the best of the repeats: of the whole command, and in brackets without the start of MPI."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import ONE_NODE, PROGRAM, summary
from model_splits import TUNING
from splits import print_header, print_row, timed

SPLITS = ["bike-cnt-none", "bike-cnt-drift", "covertype-2-covariate", "nhanes-DirectChol-values"]


def seconds(tables: list[str], ranks: int = 1) -> np.ndarray:
    words = [PROGRAM, "train", *tables, "--json", "--quiet"]
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    quietly = {"env": os.environ | ONE_NODE, "stderr": subprocess.DEVNULL}
    output, wall = timed(subprocess.check_output, launcher + words, **quietly)
    return np.array([wall, json.loads(output)["seconds"]])


def compare(title: str, tables: list[str], options: argparse.Namespace) -> None:
    rounds = [[seconds(tables), seconds(tables, ranks=2)] for _ in range(options.repeats)]
    one, two = np.min(rounds, axis=0)
    figures = (one, two, one / two)
    print_row(title, *(f"{whole:.2f} ({inner:.2f})" for whole, inner in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    print_header("Table", "`auto`, s", "Two ranks, s", "Speed-up")
    with tempfile.TemporaryDirectory() as folder:
        model = ["--out", Path(folder, "model.h5")]
        made = summary("generate", "missingness", "--out", folder)
        tables = ["--train", made["train"], "--test", made["test"], "--target", "y"]
        compare("synthetic", [*tables, *model], options)
        summary("generate", "gaussian", "--with-target", "--train-rows", 70000, "--out", folder)
        compare("`gaussian`, 70,000 rows", [*tables, *model], options)
        for split in (split for split in TUNING if split.name in SPLITS):
            compare(split.title, [*split.draw(100).write(folder), *split.flags, *model], options)


if __name__ == "__main__":
    main()
