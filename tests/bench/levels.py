"""levels: the time and memory of kmm and mmd on categories of few and of many levels."""

import statistics
import time

from categories import PAIR, categories, error, write
from harness import summary
from splits import print_header, print_row, scratch_folder
from weights import read_weights

# Rows of each table, categories, and levels of each.
SHAPES = [(rows, 40, levels) for rows in (5000, 100_000) for levels in (3, 80)] + [(5000, 300, 100)]
JOBS = ["kmm --out weights.h5", "mmd --landmarks 512"]
ROUNDS = 5


def measure(job):
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        result = summary(*job.split(), *PAIR)
        seconds.append(time.perf_counter() - start)
    return f"{statistics.median(seconds):.2f} s, {result['peak_bytes_per_rank'] / 1e6:.0f} MB"


def main():
    print_header("Rows", "Categories", "Levels", "`kmm`", "`mmd --landmarks 512`", "NMSE")
    with scratch_folder():
        for shape in SHAPES:
            train, test, truth = categories(*shape)
            write(train, test)
            costs = [measure(job) for job in JOBS]
            print_row(*(f"{n:,}" for n in shape), *costs, f"{error(read_weights(), truth):.3f}")


if __name__ == "__main__":
    main()
