"""kmm on one rank and on two, and its memory and its weights' bits on more.

The jobs are the default method on a rich shift, and the Gaussian EVFKMM on wide tables.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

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
    return first[1]


def show_ceiling(title, weigh, alone, copies):
    """Cores share a cache and the memory, so even separate jobs may slow each other down."""
    with ThreadPoolExecutor(copies) as pool:
        seconds = max(result["wall"] for _, result in pool.map(weigh, [1] * copies))
    figures = f"{seconds:.1f}", f"{copies * alone / seconds:.2f}"
    print_row(title, f"{copies} separate jobs", *figures, "", "", "")


def rich(options):
    def weigh(ranks):
        return timed_kmm("--seed", options.seed, ranks=ranks)

    for kind in options.kinds:
        with case_folder(options.keep, name_of(kind, options.rows, options.seed)):
            write_case(kind, options.rows, options.seed)
            alone = compare(kind, weigh, options)
            show_ceiling(kind, weigh, alone * options.ranks[0], options.ranks[-1])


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
