"""The whole `mmd_dist mmd` command beside scikit-learn and KeOps, on one core."""

import argparse
import tempfile
import time
from importlib.metadata import version

import h5py
import numpy as np
from harness import summary
from pykeops.numpy import LazyTensor
from sklearn.metrics.pairwise import rbf_kernel

# The peers get tiles that let them use symmetry as we do. scikit-learn is quickest in float64.
SKLEARN_TILE, KEOPS_TILE = 1024, 2048
VARIANTS = ["--permutations 999", "--landmarks 512 --permutations 999"]


def sklearn_sum(x, y, gamma):
    return float(rbf_kernel(x, y, gamma=gamma).sum())


def keops_sum(x, y, gamma):
    distances = LazyTensor(x[:, None, :]).sqdist(LazyTensor(y[None, :, :]))
    slope = LazyTensor(np.array([-gamma], dtype=np.float32))
    return float((distances * slope).exp().sum(axis=1, backend="CPU").sum(dtype=np.float64))


def tiled_mmd2(tile_sum, tile, x, y, gamma):
    tiles = [
        (side[i : i + tile], sign / len(side))
        for side, sign in ((x, 1), (y, -1))
        for i in range(0, len(side), tile)
    ]
    return sum(
        (1 if i == j else 2) * u * v * tile_sum(a, b, gamma)
        for i, (a, u) in enumerate(tiles)
        for j, (b, v) in enumerate(tiles[: i + 1])
    )


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20000, help="in each table")
    parser.add_argument("--width", type=int, default=54)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes = ["--train-rows", options.rows, "--test-rows", options.rows]
        made = summary("generate", "gaussian", "--out", folder, "--width", options.width, *sizes)
        command = ["mmd", "--train", made["train"], "--test", made["test"], "--scale", "none"]
        ours, seconds = timed(summary, *command)
        variants = {
            "on 2 ranks": timed(summary, *command, ranks=2),
            **{flags: timed(summary, *command, *flags.split()) for flags in VARIANTS},
        }
        x, y = (read(made[side]) for side in ("train", "test"))
    gamma = 1 / (2 * ours["sigma"][0] ** 2)
    print(f"{options.rows:,} + {options.rows:,} rows of {options.width} columns")
    print(f"{'':44}{'seconds':>9}{'ratio':>8}{'MMD²':>14}")

    def report(label, taken, value):
        print(f"{label:44}{taken:9.2f}{taken / seconds:8.1f}{value:14.9f}")

    report("mmd_dist, start to exit", seconds, ours["mmd2"])
    for label, (result, taken) in variants.items():
        report(f"  {label}", taken, result["mmd2"])
    for name, tile_sum, tile, precision in [
        ("scikit-learn", sklearn_sum, SKLEARN_TILE, np.float64),
        ("pykeops", keops_sum, KEOPS_TILE, np.float32),
    ]:
        x, y = x.astype(precision), y.astype(precision)
        tile_sum(x[:tile], y[:tile], gamma)  # KeOps compiles on first use
        value, peer = timed(tiled_mmd2, tile_sum, tile, x, y, gamma)
        report(f"{name} {version(name)}, sums only", peer, value)


def read(path):
    with h5py.File(path) as file:
        return file["data"][...]


if __name__ == "__main__":
    main()
