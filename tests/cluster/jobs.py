"""Small jobs of every resumable kind, and a way to run them with a fault (see faults.c)."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from harness import ONE_NODE, WITH_FAULTS, launcher

# Only a hang takes this long.
PATIENCE = 180
SAVE_OFTEN = ["--checkpoint", "saved", "--checkpoint-interval", "0"]


@dataclass(frozen=True)
class Job:
    tables: str
    words: str
    out: str = ""
    # How far the result may move when the number of ranks changes.
    tolerance: float = 0


JOBS = {
    "kmm": Job("large", "kmm --kernel gaussian --method evfkmm --sample-size 300", "weights.h5"),
    "kmm learned samples": Job("large", "kmm --method evfkmm --sample-size 300", "weights.h5"),
    "kmm compressed": Job(
        "large", "kmm --method evfkmm --sample-size 300 --compress on --landmarks 64", "weights.csv"
    ),
    "kmm exact": Job("large", "kmm --kernel gaussian --method exact", "weights.h5"),
    "kmm ipm": Job("small", "kmm --method exact --solver ipm --fail-on never", "weights.h5", 1e-5),
    "kmm landmark": Job("large", "kmm --method landmark --landmarks 64", "weights.h5", 1e-4),
    "mmd": Job("large", "mmd --permutations 19", "", 1e-6),
    "train": Job("small", "train --steps 16", "model.h5"),
    "train hybrid": Job("small", "train --method hybrid --steps 16", "model.h5", 1e-2),
    "train weighted": Job(
        "small", "train --method weighted --steps 6 --ensemble 2", "model.h5", 1e-2
    ),
    "mask": Job("small", "mask --steps 12 --copies 2", "masked.csv", 1e-2),
}
COMMANDS = ["kmm", "mmd", "train", "mask"]


def launch(arguments, ranks=2, fault="", inside=()):
    return subprocess.run(
        [*inside, *launcher(ranks), WITH_FAULTS, *map(str, arguments), "--json", "--quiet"],
        env=os.environ | ONE_NODE | {"MMD_DIST_FAULT": fault},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def events_of(process):
    [line] = [line for line in process.stderr.splitlines() if line.startswith("events ")]
    return json.loads(line.removeprefix("events "))


def errors_of(process):
    return [line for line in process.stderr.splitlines() if line.startswith("mmd_dist: error: ")]


def numbers_in(path):
    if Path(path).suffix == ".csv":
        return np.genfromtxt(path, delimiter=",", skip_header=1).ravel()
    arrays = []

    def collect(name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu":
            values = np.ravel(item[()])
            # The format pads a model's edges with infinity.
            arrays.append(values[values != np.inf] if name == "bin_edges" else values)

    with h5py.File(path) as file:
        file.visititems(collect)
    return np.concatenate(arrays)


def result_of(job, process, folder="."):
    assert process.returncode == 0, process.stderr
    if job.out:
        return numbers_in(Path(folder, job.out))
    summary = json.loads(process.stdout)
    return np.array([summary[key] for key in ("mmd2", "mmd2_unbiased", "p_value")])


@dataclass
class Case:
    """A job with its arguments, and what an unbroken run on two ranks gives."""

    job: Job
    arguments: list
    expected: np.ndarray
    events: dict

    def check(self, process, tolerance=0, folder="."):
        result = result_of(self.job, process, folder)
        np.testing.assert_allclose(result, self.expected, rtol=0, atol=tolerance)
