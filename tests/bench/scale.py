"""KMM at large sizes: exact on 100,000 rows, ten million rows, and the IEEE-CIS shape."""

import argparse

import numpy as np
from harness import run
from selection_bias import relative_nmse
from splits import print_header, print_row, run_kmm, scratch_folder, write_split
from weights import gaussian, read_weights, standardise


def megabytes(result):
    return f"{result['peak_bytes_per_rank'] / 1e6:.0f}"


def sampled_kkt_residual(split, weights, sigma, rows=1000):
    """In float64, on random rows and on those with the largest weights."""
    train, test = standardise(split.train.values, split.test.values)
    random = np.random.default_rng(0).choice(len(train), rows, replace=False)
    chosen = np.concatenate([random, np.argsort(weights)[-100:]])
    gradient = weights[chosen] - 1
    for part in np.array_split(np.arange(len(chosen)), 20):
        x = train[chosen[part]]
        gradient[part] += gaussian(x, train, sigma) @ weights - len(train) * gaussian(
            x, test, sigma
        ).mean(1)
    return gradient[weights[chosen] > 0].max() - gradient[weights[chosen] < 1000].min()


def exact(ranks):
    split = write_split("covertype", 100000, 76000)
    weights, result = run_kmm("--kernel", "gaussian", "--method", "exact", ranks=ranks)
    # The kernel means are plain kernel sums, so they give this run's time for a pair.
    one_pass = result["phases"]["kernel means"]["seconds"] * 100000 / 76000
    print_header(
        "Seconds", "One pass", "In passes", "MB a rank", "KKT residual in float64", "Tolerance"
    )
    print_row(
        f"{result['wall']:.1f}",
        f"{one_pass:.2f}",
        f"{result['wall'] / one_pass:.1f}",
        megabytes(result),
        f"{sampled_kkt_residual(split, weights, result['sigma']):.4f}",
        f"{result['settings']['tol'] * len(weights):.4f}",
    )


def generated(ranks, width, sizes, methods):
    print_header(
        "Rows", "Columns", "Method", "Seconds", "MB a rank", "Its share of the data", "NMSE"
    )
    for n_train, n_test in sizes:
        shape = ("--train-rows", n_train, "--test-rows", n_test, "--width", width)
        run("generate", "gaussian", "--out", ".", *shape, ranks=ranks)
        share = 4 * width * (n_train + n_test) / ranks / 1e6
        for method in methods(n_train):
            weights, result = run_kmm("--kernel", "gaussian", "--method", method, ranks=ranks)
            compression = result.get("compression")
            print_row(
                f"{n_train:,} + {n_test:,}",
                width,
                method
                + (f", compressed (error {compression['rms_error']:.0e})" if compression else ""),
                f"{result['wall']:.1f}",
                megabytes(result),
                f"{share:.0f}",
                f"{relative_nmse(weights, read_weights('truth.h5')):.4f}",
            )


def methods_for(rows):
    dense = ["ens", "exact"] if rows <= 10**4 else ["exact"] if rows <= 10**5 else []
    return dense + (["ens-train", "vfkmm"] if rows <= 10**5 else []) + ["evfkmm", "landmark"]


PARTS = {
    "exact": exact,
    "small": lambda ranks: generated(ranks, 16, [(10**4, 10**4), (10**5, 10**5)], methods_for),
    "linear": lambda ranks: generated(ranks, 16, [(10**6, 10**6), (10**7, 10**7)], methods_for),
    "wide": lambda ranks: generated(ranks, 212, [(590000, 500000)], methods_for),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--ranks", type=int, default=2)
options = parser.parse_args()
for name in options.parts:
    with scratch_folder():
        PARTS[name](options.ranks)
