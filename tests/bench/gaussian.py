"""The Gaussian methods at 2 million + 2 million rows, beside one pass and an earlier release."""

import argparse
import os
import subprocess
from pathlib import Path

import numpy as np
from harness import ONE_NODE, PROGRAM, run
from selection_bias import relative_nmse
from splits import print_header, print_row, scratch_folder, timed
from weights import TABLES, read_weights

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("build", type=Path, help="the earlier release's build folder")
parser.add_argument("--rows", type=int, default=2_000_000)
options = parser.parse_args()
earlier = options.build.resolve() / "src" / "mmd_dist"


def seconds_of(program, words):
    command = ["mpirun", "-n", "2", program, *words.split(), *TABLES, "--quiet"]
    return timed(subprocess.check_output, command, env=os.environ | ONE_NODE)[1]


print_header(
    "Method",
    "Earlier, s",
    "Now, s",
    "Speed-up",
    "In passes",
    "NMSE, earlier and now",
    "RMS change",
    "Largest change",
)
with scratch_folder():
    shape = ("--train-rows", options.rows, "--test-rows", options.rows, "--width", 16)
    run("generate", "gaussian", "--out", ".", *shape, ranks=2)
    one_pass = np.median(
        [seconds_of(PROGRAM, "mmd --landmarks 512 --permutations 0") for _ in range(3)]
    )
    for method in ("landmark", "evfkmm"):
        then = seconds_of(earlier, f"kmm --kernel gaussian --method {method} --out earlier.h5")
        now = seconds_of(PROGRAM, f"kmm --kernel gaussian --method {method} --out now.h5")
        old, new, truth = map(read_weights, ("earlier.h5", "now.h5", "truth.h5"))
        print_row(
            method,
            f"{then:.1f}",
            f"{now:.1f}",
            f"{then / now:.2f}",
            f"{now / one_pass:.1f}",
            f"{relative_nmse(old, truth):.4f}, {relative_nmse(new, truth):.4f}",
            f"{np.sqrt(np.mean((new - old) ** 2)):.1e}",
            f"{abs(new - old).max():.1e}",
        )
print(f"\nOne pass takes {one_pass:.2f} s.")
