"""Times convert against pandas.read_csv, and the loading of large HDF5 tables.

With a folder as its argument, it keeps its input files there for the next run.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from harness import BUILD, ONE_NODE, summary

COLUMNS = 16
SHAPES = [(50_000, 54), (50_000, 784), (590_000, 212), (10_000_000, 16)]


def make_csv(path, digits, rows):
    """Repeats a block of rows, which neither parser can profit from."""
    if path.exists():
        return
    values = np.random.default_rng(0).normal(0, 100, (10_000, COLUMNS))
    frame = pd.DataFrame(values.astype(int) if digits == 0 else values.round(digits))
    header, body = frame.add_prefix("x").to_csv(index=False).split("\n", 1)
    with open(path, "w") as file:
        file.writelines([header + "\n"] + [body] * (rows // len(frame)))


def make_h5(path, rows, columns):
    if path.exists():
        return
    block = np.random.default_rng(0).normal(0, 1, (10_000, columns)).astype("f4")
    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", (rows, columns), "f4")
        for start in range(0, rows, len(block)):
            data[start : start + len(block)] = block


def fastest(function, repeats=3):
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return best, result


def compare_with_pandas(folder):
    print(f"convert (written and synced) and pandas {pd.__version__} read_csv, on one core")
    print(
        f"{'cells':<12}{'rows':>11}{'MB':>6}{'convert s':>11}"
        f"{'peak MB':>9}{'pandas s':>10}{'ratio':>7}"
    )
    for name, digits, rows in [
        ("integers", 0, 2_000_000),
        ("4 decimals", 4, 200_000),
        ("4 decimals", 4, 2_000_000),
        ("17 digits", 20, 1_000_000),
    ]:
        path = folder / f"{digits}_{rows}.csv"
        make_csv(path, digits, rows)
        ours, result = fastest(lambda p=path: summary("convert", p, "--out", folder / "out.h5"))
        theirs, frame = fastest(lambda p=path: pd.read_csv(p))
        with h5py.File(folder / "out.h5") as file:
            np.testing.assert_allclose(file["data"][-1000:], frame[-1000:], rtol=1e-12)
        print(
            f"{name:<12}{rows:>11,}{path.stat().st_size / 1e6:>6.0f}{ours:>11.2f}"
            f"{result['peak_bytes_per_rank'] / 1e6:>9.0f}{theirs:>10.2f}{theirs / ours:>7.2f}"
        )


def load(path, ranks):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    output = subprocess.check_output(
        [*launcher, BUILD / "tests/bench_load", path], env=os.environ | ONE_NODE
    )
    return tuple(map(float, output.split()))


def time_loading(folder):
    print("\nopening, measuring and encoding a float32 HDF5 table")
    print(f"{'rows':>11}{'columns':>9}{'matrix MB':>11}{'ranks':>7}{'seconds':>9}{'peak MB':>9}")
    for rows, columns in SHAPES:
        path = folder / f"{rows}_{columns}.h5"
        make_h5(path, rows, columns)
        for ranks in 1, 2:
            seconds, peak = min(load(path, ranks) for _ in range(2))
            print(
                f"{rows:>11,}{columns:>9}{rows * columns * 4e-6:>11.0f}{ranks:>7}"
                f"{seconds:>9.3f}{peak / 1e6:>9.0f}"
            )


def main(folder):
    # Recent versions of pandas parse on every core that they are allowed.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    compare_with_pandas(folder)
    os.sched_setaffinity(0, cores)
    time_loading(folder)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
