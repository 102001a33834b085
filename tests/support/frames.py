"""A table with every common kind of column, and what the program makes of a saved one."""

import h5py
import numpy as np
import pandas as pd
from harness import run, summary


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "spend": random.normal(seed, 1, rows),
            "visits": random.integers(0, 50, rows),
            "city": random.choice(["Oslo", "São Paulo", "a, b", "None"], rows),
            "member": random.random(rows) < 0.4,
            "seen": pd.to_datetime(random.integers(1.6e15, 1.7e15, rows), unit="us"),
        }
    )
    for name in "spend", "city", "seen":
        frame.loc[random.random(rows) < 0.05, name] = None
    return frame


def weights(train, test, *options, ranks=1):
    """The method gives the same bits on any number of ranks."""
    arguments = (
        "--train",
        train,
        "--test",
        test,
        "--kernel",
        "gaussian",
        "--method",
        "evfkmm",
        "--out",
        "w.h5",
    )
    run("kmm", *arguments, *options, ranks=ranks)
    with h5py.File("w.h5") as file:
        return file["weights"][:]


def columns_of(path, *options, ranks=1):
    """Types, ranges, moments and levels, which change with almost any cell."""
    return summary("inspect", path, *options, ranks=ranks)["columns"]


def as_text(path, *options, ranks=1):
    run("convert", path, "--out", "copy.csv", *options, ranks=ranks)
    return pd.read_csv("copy.csv", dtype=str, keep_default_na=False)
