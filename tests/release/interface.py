"""What a user's scripts can depend on, read from a build.

The JSON files beside this one hold what it gave for release 0.1.0. Never regenerate them.
"""

import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
from harness import BUILD, run, summary

HERE = Path(__file__).parent
LIBRARY = BUILD / "src" / "libmmd_dist.so.0"

PAIR = "--train train.csv --test test.csv --id id --target y --drop label"
CLASSES = "--train train.csv --test test.csv --id id --target label --drop y"
IMAGES = "--train images.h5:/images --test images.h5:/images --target images.h5:/y"
TRAIN = "--steps 20 --out model.h5"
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

# Each mode is a series of commands, and every one of them gives a summary.
MODES = {
    "kmm": [f"kmm {PAIR} --out w.csv --report r.html", f"kmm {PAIR} --preset paper"],
    "kmm plans": [f"kmm {PAIR} --dry-run", f"kmm {PAIR} {WEIGHINGS['evfkmm']} --dry-run"],
    **{f"kmm {name}": [f"kmm {PAIR} {flags}"] for name, flags in WEIGHINGS.items()},
    "kmm outputs": [
        f"kmm {PAIR} --method landmark --out w.h5 --save-model m.h5 --checkpoint c.h5",
        "predict --model m.h5 --data test.csv --out p.csv",
        f"mmd {PAIR} --weights w.h5 --report r.html",
        f"train {PAIR} {TRAIN} --method weighted --weights w.h5",
    ],
    "mmd": [f"mmd {PAIR}", f"mmd {PAIR} --permutations 19"],
    "mmd landmarks": [f"mmd {PAIR} --landmarks 20 --permutations 19"],
    "train": [
        f"train {PAIR} {TRAIN} --report r.html",
        "predict --model model.h5 --data train.csv --out p.h5",
        f"train {PAIR} {TRAIN} --dry-run",
    ],
    "train classes": [
        f"train {CLASSES} {TRAIN} --method hybrid --ensemble 2",
        "predict --model model.h5 --data train.csv --id id --out p.csv",
    ],
    **{
        f"train {name}": [f"train {PAIR} {TRAIN} --method {name}"]
        for name in ["baseline", "weighted", "repr", "dan", "jan", "mask", "hybrid"]
    },
    "train unguarded": [f"train {PAIR} {TRAIN} --method repr --no-guard --validation 0"],
    "train images": [
        f"train {IMAGES} --steps 2 --batch 8 --out model.h5 --method mask --masker erase",
    ],
    "mask": [
        f"mask {PAIR} --steps 20 --out m.csv --report r.html",
        f"mask {PAIR} --masker random --out m.h5 --keep-original",
        f"mask {PAIR} --masker sampled --group-by kind --out m.csv",
    ],
    "tables": ["inspect train.csv", "convert train.csv --out t.h5", "inspect t.h5"],
    "generate": ["generate gaussian --out a --with-target", "generate missingness --out b"],
}


def lay_out_tables():
    for name in ("train.csv", "test.csv"):
        shutil.copy(HERE / name, name)
    with h5py.File("images.h5", "w") as file:
        file["images"] = np.sin(np.arange(40 * 64.0)).reshape(40, 8, 8)
        file["y"] = np.arange(40) % 2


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


def types(value, path="", found=None):
    """From each path in a JSON value, as in .columns[].name, to the types found there."""
    found = {} if found is None else found
    found.setdefault(path, set()).add(type(value).__name__)
    if isinstance(value, dict):
        for key, item in value.items():
            types(item, f"{path}.{key}", found)
    elif isinstance(value, list):
        for item in value:
            types(item, f"{path}[]", found)
    return found


def weights(name, **options):
    run("kmm", *PAIR.split(), *WEIGHINGS[name].split(), "--out", "pinned.h5", **options)
    with h5py.File("pinned.h5") as file:
        return file["weights"][:]


def summary_types(mode):
    return [types(summary(*line.split())) for line in MODES[mode]]
