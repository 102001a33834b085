"""What the weighting benchmarks share: the biased splits, and timed runs of kmm."""

import contextlib
import os
import tempfile
import time
from importlib.metadata import version

import numpy as np
from harness import DATA, summary
from selection_bias import draw, load
from weights import TABLES, read_weights

FOLDERS = {"covertype": "covertype", "kdd": "kdd99", "mnist": "mnist"}


@contextlib.contextmanager
def scratch_folder():
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def write_split(name, n_train=8000, n_test=42000, seed=0):
    split = draw(load(name, DATA / FOLDERS[name]), n_train, n_test, seed)
    split.write(".")
    return split


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def run_kmm(*flags, **options):
    """The weights and the summary, which gains "wall": the whole command, start-up included."""
    result, wall = timed(
        summary, "kmm", *TABLES, "--out", "weights.h5", *flags, timeout=None, **options
    )
    return read_weights(), result | {"wall": wall}


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def versions(*packages):
    return ", ".join(f"{package} {version(package)}" for package in packages)
