"""Times the reading of Parquet against pyarrow on one thread, and that of gzipped parts.

With a folder as its argument, it keeps its input files there for the next run.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from harness import BUILD, ONE_NODE
from tables import fastest

ROWS = 2_000_000
ROUNDS = 3  # each is the best of three readings, and the two sides take turns


def normal(random, rows):
    return random.normal(0, 1, rows)


def narrow(random, rows):
    return normal(random, rows).astype("f4")


def counts(random, rows):
    return random.integers(0, 1000, rows)


def with_holes(random, rows):
    return pa.array(narrow(random, rows), mask=random.random(rows) < 0.1)


def words(random, rows):
    return pa.array([f"level {i}" for i in range(30)]).take(random.integers(0, 30, rows))


def times(random, rows):
    return pa.array(random.integers(1.6e15, 1.7e15, rows), pa.timestamp("us"))


MIXED = [normal] * 4 + [counts] * 4 + [with_holes] * 3 + [words] * 4 + [times]
CASES = [
    ("float32", ROWS, [narrow] * 16, "snappy"),
    ("float64, zstd", ROWS, [normal] * 16, "zstd"),
    ("int64 counts", ROWS, [counts] * 16, "snappy"),
    ("mixed", ROWS, MIXED, "snappy"),
    ("wide float32", 40_000, [narrow] * 784, "snappy"),
]


def make_table(rows, makers):
    random = np.random.default_rng(0)
    return pa.table({f"x{i}": make(random, rows) for i, make in enumerate(makers)})


def measure(program, path, ranks=1):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, BUILD / "tests" / program, path]
    return tuple(map(float, subprocess.check_output(command, env=os.environ | ONE_NODE).split()))


def compare_with_pyarrow(folder):
    print(f"reading every cell, beside read_table of pyarrow {pa.__version__}, on one core")
    print(f"{'columns':<15}{'MB':>5}{'ours s':>8}{'peak MB':>9}{'pyarrow s':>11}{'speed':>7}")
    for name, rows, makers, codec in CASES:
        path = folder / f"{name}.parquet"
        if not path.exists():
            pq.write_table(make_table(rows, makers), path, compression=codec)
        ours = theirs = np.inf
        for _ in range(ROUNDS):
            seconds, peak, total = measure("bench_scan", path)
            again, table = fastest(lambda p=path: pq.read_table(p, use_threads=False))
            ours, theirs = min(ours, seconds), min(theirs, again)
        np.testing.assert_allclose(total, table[0].to_numpy().sum(dtype="f8"), rtol=1e-9)
        print(
            f"{name:<15}{path.stat().st_size / 1e6:>5.0f}{ours:>8.3f}{peak / 1e6:>9.0f}"
            f"{theirs:>11.3f}{theirs / ours:>7.0%}"
        )


def compare_parts_with_one_file(folder, count=32):
    parts, whole = folder / "parts", folder / "whole.csv.gz"
    if not whole.exists():
        parts.mkdir(exist_ok=True)
        part = make_table(10_000, [counts] * 16)
        files = {parts / f"part-{i}.csv.gz": part for i in range(count)}
        for path, table in (files | {whole: pa.concat_tables([part] * count)}).items():
            with pa.output_stream(path) as out:
                pyarrow.csv.write_csv(table, out)
    print(
        "\nopening, measuring and encoding gzipped CSV, in seconds\n"
        f"{'':<10}{'1 rank':>8}{'2 ranks':>9}"
    )
    for name, path in ("one file", whole), (f"{count} parts", parts):
        one, two = (min(measure("bench_load", path, n)[0] for _ in range(2)) for n in (1, 2))
        print(f"{name:<10}{one:>8.2f}{two:>9.2f}")


def main(folder):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    compare_with_pyarrow(folder)
    os.sched_setaffinity(0, cores)
    compare_parts_with_one_file(folder)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
