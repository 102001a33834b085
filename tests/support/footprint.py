"""Tables of several shapes, and a job's peak memory beside what its --dry-run foretells."""

import numpy as np
from caps import limited_to
from harness import summary

# The address space of the libraries, MPI and OpenBLAS's buffer, as docs/cluster.md gives it.
RESERVED_MB = 370


def write_tables(rows, columns):
    """The last column is the label, and the first is missing in a third of the test rows."""
    random = np.random.default_rng(0)
    for name, shift in (("train", 0), ("test", 0.5)):
        table = random.standard_normal((rows, columns + 1), np.float32)
        table[:, 1] += shift
        if name == "test":
            table[::3, 0] = np.nan
        np.save(f"{name}.npy", table)
    return ["--train", "train.npy", "--test", "test.npy", "--target", columns]


def foretold_and_peak(*words, ranks=1):
    """In MB. The dry run has one rank, and the job may not reserve much more than it foretold."""
    words = (*words, "--out", "out.h5")
    estimate = summary(*words, "--dry-run", "--for-ranks", ranks)["estimate"]
    foretold = estimate["bytes_per_rank"] / 1e6
    limit = limited_to(1.25 * foretold + RESERVED_MB)
    done = summary(*words, ranks=ranks, wrapper=limit)
    return foretold, done["peak_bytes_per_rank"] / 1e6
