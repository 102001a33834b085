"""The cost model behind --dry-run: against the counters of real runs, then projected."""

import argparse

from harness import run, summary
from splits import print_header, print_row, run_kmm, scratch_folder
from weights import TABLES

COUNTERS = ("kernel_pairs", "bytes", "messages", "seconds")


def generate(n_train, n_test, width):
    shape = ("--train-rows", n_train, "--test-rows", n_test, "--width", width)
    run("generate", "gaussian", "--out", ".", *shape, ranks=2)


def estimate(method, *flags, ranks=1):
    return summary("kmm", *TABLES, "--method", *method.split(), "--dry-run", *flags, ranks=ranks)[
        "estimate"
    ]


def total(result, counter):
    return sum(result["phases"][phase][counter] for phase in ("kernel means", "solve"))


def check():
    generate(40000, 80000, 16)
    print_header("Method, on 2 ranks", "Kernel pairs", "Bytes", "Messages", "Seconds")
    for method in ("exact", "evfkmm", "evfkmm --compress on", "landmark"):
        predicted = estimate(method, ranks=2)
        counted = run_kmm("--method", *method.split(), ranks=2)[1]
        print_row(
            method,
            *(f"{total(predicted, name):.3g} / {total(counted, name):.3g}" for name in COUNTERS),
        )


def project():
    generate(10**7, 10**7, 16)
    print_header("Method", "Ranks", "Kernel GFLOP", "MB sent", "Messages", "Seconds", "MB a rank")
    for method in ("exact", "evfkmm", "landmark"):
        for ranks in (64, 1024):
            result = estimate(method, "--for-ranks", ranks, ranks=2)
            pairs, sent, messages, seconds = (total(result, name) for name in COUNTERS)
            print_row(
                method,
                f"{ranks:,}",
                f"{32 * pairs / 1e9:,.1f}",
                f"{sent / 1e6:,.0f}",
                f"{messages:,}",
                f"{seconds:,.1f}",
                f"{result['bytes_per_rank'] / 1e6:.0f}",
            )


PARTS = {"check": check, "project": project}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
for name in parser.parse_args().parts:
    with scratch_folder():
        PARTS[name]()
