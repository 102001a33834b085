"""kmm on one rank and on two, and its memory and its weights' bits on more.

The jobs are the default method on a rich shift, and the Gaussian EVFKMM on wide tables.
"""

import argparse

from harness import run
from lightgbm_odds import add_keep_option, case_folder, timed_kmm
from rich import name_of, write_case
from rich_shifts import KINDS
from splits import print_header, print_row, run_kmm, scratch_folder


def compare(title, weigh, options):
    first = None
    for ranks in options.ranks:
        runs = [weigh(ranks) for _ in range(options.repeats)]
        weights, result = min(runs, key=lambda pair: pair[1]["wall"])
        first = first or (weights.tobytes(), result["wall"])
        print_row(
            title,
            ranks,
            f"{result['wall']:.1f}",
            f"{first[1] / result['wall']:.2f}",
            f"{result['peak_bytes_per_rank'] / 1e6:.0f}",
            weights.tobytes() == first[0],
            ", ".join(f"{name} {of['seconds']:.2f}" for name, of in result["phases"].items()),
        )


def rich(options):
    for kind in options.kinds:
        with case_folder(options.keep, name_of(kind, options.rows, options.seed)):
            write_case(kind, options.rows, options.seed)
            compare(kind, lambda ranks: timed_kmm("--seed", options.seed, ranks=ranks), options)


def evfkmm(options):
    with scratch_folder():
        shape = "--train-rows", 30000, "--test-rows", 300000, "--width", 212
        run("generate", "gaussian", "--out", ".", *shape)
        flags = "--kernel", "gaussian", "--method", "evfkmm"
        compare("evfkmm", lambda ranks: run_kmm(*flags, ranks=ranks), options)


JOBS = {"rich": rich, "evfkmm": evfkmm}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
parser.add_argument("--repeats", type=int, default=1, help="of each run; the fastest is shown")
parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["mixture"])
parser.add_argument("--rows", type=int, default=5_000_000, help="in each rich table")
parser.add_argument("--seed", type=int, default=0)
add_keep_option(parser)
options = parser.parse_args()

print_header("Job", "Ranks", "Seconds", "Times one rank", "MB a rank", "Same bits", "Phases")
for name in options.jobs:
    JOBS[name](options)
