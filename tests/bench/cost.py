"""The cost model behind --dry-run: against the counters of real runs, then projected."""

import argparse
import os
import subprocess

from harness import BUILD, ONE_NODE, run, summary
from splits import print_header, print_row, run_kmm, scratch_folder
from weights import TABLES

COUNTERS = ("kernel_pairs", "bytes", "messages", "seconds")
FORECAST = ("learn kernel", "kernel means", "solve")


def generate(n_train, n_test, width):
    shape = ("--train-rows", n_train, "--test-rows", n_test, "--width", width)
    run("generate", "gaussian", "--out", ".", *shape, ranks=2)


METHODS = ["auto", "exact --kernel gaussian", "evfkmm --kernel gaussian"]
METHODS += ["evfkmm --compress on", "landmark"]


def estimate(method):
    return summary("kmm", *TABLES, "--method", *method.split(), "--dry-run", ranks=2)["estimate"]


def total(result, counter):
    return sum(result["phases"][name][counter] for name in FORECAST if name in result["phases"])


def check():
    generate(40000, 80000, 16)
    print_header("Method, on 2 ranks", "Kernel pairs", "Bytes", "Messages", "Seconds")
    for method in METHODS:
        predicted = estimate(method)
        counted = run_kmm("--method", *method.split(), ranks=2)[1]
        print_row(
            method,
            *(f"{total(predicted, name):.3g} / {total(counted, name):.3g}" for name in COUNTERS),
        )


def project():
    print("\nProjected, not measured: 10^9 + 10^9 rows of 16 columns on 1,024 ranks")
    print_header("Method", "Seconds", "MB sent", "Messages", "MB a rank")
    subprocess.run(
        [BUILD / "tests" / "bench_forecast", str(10**9), "1024"],
        env=os.environ | ONE_NODE,
        check=True,
    )


PARTS = {"check": check, "project": project}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
for name in parser.parse_args().parts:
    with scratch_folder():
        PARTS[name]()
