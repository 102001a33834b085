"""The time of default train beside hybrid, which was the default of release 0.1, and on two ranks.
Times are those of the whole command, and in brackets without the start of MPI."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import summary
from model_splits import TUNING
from splits import print_header, print_row, timed

SPLITS = ["bike-cnt-none", "bike-cnt-drift", "covertype-2-covariate", "nhanes-DirectChol-values"]


def seconds(*words: object, ranks: int = 1) -> np.ndarray:
    result, wall = timed(summary, "train", *words, ranks=ranks)
    return np.array([wall, result["seconds"]])


def compare(title: str, tables: list[str], repeats: int) -> None:
    rounds = [
        [seconds(*tables, "--method", "hybrid"), seconds(*tables), seconds(*tables, ranks=2)]
        for _ in range(repeats)
    ]
    hybrid, one, two = np.median(rounds, axis=0)
    figures = (hybrid, one, one / hybrid, two, one / two)
    print_row(title, *(f"{whole:.2f} ({inner:.2f})" for whole, inner in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print_header("Table", "`hybrid`, s", "`auto`, s", "Ratio", "Two ranks, s", "Speed-up")
    with tempfile.TemporaryDirectory() as folder:
        model = ["--out", Path(folder, "model.h5")]
        made = summary("generate", "missingness", "--out", folder)
        tables = ["--train", made["train"], "--test", made["test"], "--target", "y"]
        compare("synthetic", [*tables, *model], repeats)
        for split in (split for split in TUNING if split.name in SPLITS):
            compare(split.title, [*split.draw(100).write(folder), *model], repeats)


if __name__ == "__main__":
    main()
