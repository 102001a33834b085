"""NMSE as a multiple of uniform weights', on 8,000 + 42,000 raw rows under the slides' bias."""

import argparse

import numpy as np
from selection_bias import relative_nmse
from splits import FOLDERS, print_header, print_row, run_kmm, scratch_folder, write_split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
parser.add_argument("--data", nargs="+", default=list(FOLDERS))
parser.add_argument(
    "--methods",
    nargs="+",
    default=["exact --kernel gaussian", "auto", "evfkmm --kernel gaussian", "landmark"],
    help="each may carry flags; the first is what the others are correlated with",
)
options = parser.parse_args()

print_header("Data", "Method", "Mean NMSE", "Worst", f"Least correlation with {options.methods[0]}")
for name in options.data:
    errors, correlations = [], []
    for seed in options.seeds:
        with scratch_folder():
            split = write_split(name, seed=seed)
            found = [
                run_kmm("--seed", seed, "--method", *method.split())[0]
                for method in options.methods
            ]
        errors.append([relative_nmse(weights, split.weights) for weights in found])
        correlations.append([np.corrcoef(found[0], weights)[0, 1] for weights in found])
    columns = np.mean(errors, 0), np.max(errors, 0), np.min(correlations, 0)
    for method, *figures in zip(options.methods, *columns, strict=True):
        print_row(name, method, *(f"{figure:.3f}" for figure in figures))
