"""The linear Gaussian methods at 2 million + 2 million rows, beside one pass over the rows."""

import argparse

import numpy as np
from harness import run
from selection_bias import relative_nmse
from splits import print_header, print_row, run_kmm, scratch_folder, timed
from weights import GAUSSIAN, TABLES, read_weights

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=2_000_000)
options = parser.parse_args()

print_header("Method", "Seconds", "In passes", "NMSE")
with scratch_folder():
    shape = ("--train-rows", options.rows, "--test-rows", options.rows, "--width", 16)
    run("generate", "gaussian", "--out", ".", *shape, ranks=2)
    a_pass = ("mmd", *TABLES, "--landmarks", 512, "--permutations", 0, "--quiet")
    one_pass = np.median([timed(run, *a_pass, ranks=2)[1] for _ in range(3)])
    for method in ("landmark", "evfkmm"):
        weights, result = run_kmm(*GAUSSIAN, "--method", method, ranks=2)
        error = relative_nmse(weights, read_weights("truth.h5"))
        print_row(
            method, f"{result['wall']:.1f}", f"{result['wall'] / one_pass:.1f}", f"{error:.4f}"
        )
print(f"\nOne pass takes {one_pass:.2f} s.")
