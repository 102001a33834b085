"""kmm on Covertype, KDD and MNIST."""

import os
import subprocess

import numpy as np
import pytest
from harness import BUILD, ONE_NODE, run
from selection_bias import draw, load, relative_nmse
from weights import TABLES, read_weights, standardise, write_matrix


def split_of(shared_data, name, **sizes):
    folder = {"kdd": "kdd99"}.get(name, name)
    return draw(load(name, shared_data / folder), **sizes)


@pytest.mark.parametrize("name, most", [("covertype", 0.45), ("kdd", 0.40), ("mnist", 0.55)])
def test_evfkmm_beats_uniform_weights(shared_data, name, most):
    split = split_of(shared_data, name)
    split.write(".")
    run(
        "kmm", *TABLES, "--kernel", "gaussian", "--method", "evfkmm", "--out", "weights.h5", ranks=2
    )
    assert relative_nmse(read_weights(), split.weights) < most


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_kernel_means_keep_their_digits_on_heavy_tails(shared_data, scale):
    values = load("kdd", shared_data / "kdd99").values
    # The rows with the largest values are in both tables, so that each has a mean to get right.
    extremes = values[np.unique(np.argsort(values, axis=0)[-8:])]
    train, test = (
        np.vstack([values[start::step], extremes]) for start, step in [(0, 2000), (7, 100)]
    )
    write_matrix("train.h5", train)
    write_matrix("test.h5", test)
    if scale == "standard":
        train, test = standardise(train, test)
    expected = None
    for isa in ("avx512", "avx2", "portable"):
        command = [BUILD / "tests" / "print_means", "train.h5", "test.h5", scale]
        printed = subprocess.check_output(
            command, env=os.environ | ONE_NODE | {"MMD_DIST_ISA": isa}
        )
        sigma, *means = map(float, printed.split())
        expected = expected or [
            np.exp(-((test - x) ** 2).sum(1) / (2 * sigma**2)).mean() for x in train
        ]
        error = np.abs(np.array(means) / expected - 1).max()
        print(f"{scale} {isa}: {error:.2g}")
        assert error < 1e-5
