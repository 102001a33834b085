"""EVFKMM on one rank and on two, and its memory and its weights' bits on more."""

import argparse

from harness import run
from splits import print_header, print_row, run_kmm, scratch_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
options = parser.parse_args()

print_header("Ranks", "Seconds", "Times one rank", "MB a rank", "Same bits")
with scratch_folder():
    run(
        "generate",
        "gaussian",
        "--out",
        ".",
        "--train-rows",
        30000,
        "--test-rows",
        300000,
        "--width",
        212,
    )
    first = None
    for ranks in options.ranks:
        weights, result = run_kmm("--kernel", "gaussian", "--method", "evfkmm", ranks=ranks)
        first = first or (weights.tobytes(), result["wall"])
        megabytes = result["peak_bytes_per_rank"] / 1e6
        print_row(
            ranks,
            f"{result['wall']:.1f}",
            f"{first[1] / result['wall']:.2f}",
            f"{megabytes:.0f}",
            weights.tobytes() == first[0],
        )
