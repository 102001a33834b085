"""What the docs let a user's scripts depend on, read from a build.

The JSON files beside this one hold what it gave for release 0.1.0. Never regenerate them.
"""

import re
import shutil
import subprocess
from pathlib import Path

import h5py
from harness import BUILD, run

HERE = Path(__file__).parent
LIBRARY = BUILD / "src" / "libmmd_dist.so.0"

PAIR = "--train train.csv --test test.csv --id id --target y --drop label"
SAMPLED = "--sample-size 60 --shards 2"

WEIGHINGS = {
    "exact": "--kernel gaussian --method exact",
    "ipm": "--method exact --solver ipm",
    "bounded": "--method exact --ridge 0.1 --bound 2 --epsilon 0.1 --sigma 1,3 --scale minmax",
    "ens": "--method ens --shards 3",
    "ens-train": "--method ens-train --sample-size 60",
    "vfkmm": "--kernel gaussian --method vfkmm --sample-size 60",
    "evfkmm": f"--kernel gaussian --method evfkmm {SAMPLED}",
    "seeded": f"--kernel gaussian --method evfkmm {SAMPLED} --samples 5 --seed 7",
    "compressed": f"--method evfkmm {SAMPLED} --compress on --landmarks 20",
    "landmark": "--method landmark --landmarks 30",
}


def lay_out_tables():
    for name in ("train.csv", "test.csv"):
        shutil.copy(HERE / name, name)


def commands():
    return re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.MULTILINE)


def flags(command):
    """For each flag, the words that it takes as choices, [""] for any value, or [] for none."""
    found = {}
    for flag, value in re.findall(r"^  (--[a-z-]+) ?(\S*)", run(command, "--help").stdout, re.M):
        is_choice = re.fullmatch(r"[a-z0-9-]+(\|[a-z0-9-]+)+", value)
        found[flag] = value.split("|") if is_choice else [""] if value else []
    return found


def symbols():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    return sorted(re.findall(r" T (mmd_dist\w+)", listing))


def weights(name, **options):
    run("kmm", *PAIR.split(), *WEIGHINGS[name].split(), "--out", "pinned.h5", **options)
    with h5py.File("pinned.h5") as file:
        return file["weights"][:]
