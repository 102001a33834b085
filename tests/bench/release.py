"""This build's time beside that of a build of an earlier release, in alternating runs."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from categories import PAIR, categories, write
from harness import COMPLETE, ONE_NODE, PROGRAM

SLOWEST_RATIO = 1.05

# Each folder's generate command. The earlier release writes them, so both builds can read them.
TABLES = {
    "small": "gaussian --train-rows 1500 --test-rows 1500 --width 16",
    "medium": "gaussian --train-rows 6000 --test-rows 6000 --width 16",
    "large": "gaussian --train-rows 24000 --test-rows 24000 --width 16",
    "huge": "gaussian --train-rows 1000000 --test-rows 1000000 --width 16",
    "wide": "gaussian --train-rows 6000 --test-rows 6000 --width 212",
    "gaps": "missingness --train-rows 5000 --test-rows 5000 --width 8",
    "long": "gaussian --train-rows 300000 --test-rows 10 --width 16",
    "text": "gaussian --train-rows 300000 --test-rows 10 --width 16 --format csv",
}


def pair(folder):
    return f"--train {folder}/train.h5 --test {folder}/test.h5"


TRAIN = f"train {pair('gaps')} --target y --out model.h5"
IMAGES = "train --train images.npy --test images.npy --target labels.npy --out cnn.h5"

# Methods are named, since a release may change the defaults. A leading number is a count of ranks.
WORKLOADS = {
    "kernel-16": f"mmd {pair('large')}",
    "kernel-212": f"mmd {pair('wide')}",
    "kmm-learned": f"kmm {pair('large')} --kernel learned --out w.h5",
    "kmm-long": f"kmm {pair('huge')} --out w.h5",
    "kmm-streamed": f"kmm {pair('huge')} --memory 1G --out w.h5",
    "kmm-wide": f"kmm {pair('wide')} --out w.h5",
    "kmm-categories": f"kmm {' '.join(PAIR)} --out w.h5",
    "kmm-estimate": f"kmm {pair('gaps')} --outcome y --report page.html",
    "kmm-raking": f"kmm {pair('large')} --balance means --out w.h5",
    "kmm-exact": f"kmm {pair('medium')} --kernel gaussian --method exact --out w.h5",
    "kmm-ipm": f"kmm {pair('small')} --method exact --solver ipm --out w.h5",
    **{
        f"kmm-{method}": f"kmm {pair(folder)} --kernel gaussian --method {method} --out w.h5"
        for method, folder in {
            "ens": "medium",
            "ens-train": "large",
            "vfkmm": "large",
            "evfkmm": "large",
            "landmark": "large",
        }.items()
    },
    "kmm-compressed": f"kmm {pair('large')} --method evfkmm --compress on --landmarks 512",
    "kmm-2-ranks": f"2 kmm {pair('large')} --kernel gaussian --method evfkmm --out w.csv",
    "mmd-permutations": f"mmd {pair('medium')} --permutations 199",
    "mmd-landmarks": f"mmd {pair('large')} --landmarks 512 --permutations 199",
    "train-auto": TRAIN,
    "train-categories": f"train {' '.join(PAIR)} --target x --steps 2000 --out model.h5",
    "train-baseline": f"{TRAIN} --method baseline --steps 5000",
    "train-hybrid": f"{TRAIN} --method hybrid --steps 500",
    "mask": f"mask {pair('gaps')} --target y --masker learned --steps 1000 --out masked.csv",
    "cnn": f"{IMAGES} --method baseline --epochs 1 --batch 64 --validation 0",
    "read-csv": "inspect text/train.csv",
    "read-hdf5": "inspect long/train.h5",
    "convert-to-hdf5": "convert text/train.csv --out table.h5",
    "convert-to-csv": "convert long/train.h5 --out table.csv",
    "convert-2-ranks": "2 convert long/train.h5 --out table.csv",
}


def seconds_of(program, line):
    words = line.split()
    launcher = ["mpirun", "-n", words.pop(0)] if words[0].isdigit() else []
    start = time.perf_counter()
    process = subprocess.run(
        [*launcher, program, *words, "--quiet"],
        env=os.environ | ONE_NODE,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert process.returncode in COMPLETE, f"{program} {line}: {process.stderr}"
    return time.perf_counter() - start


def make_inputs(program, lines):
    for folder, words in TABLES.items():
        if any(f" {folder}/" in line for line in lines):
            seconds_of(program, f"generate {words} --out {folder}")
    write(*categories(50_000, 20, 5, shifted=0)[:2])
    random = np.random.default_rng(0)
    np.save("images.npy", random.integers(256, size=(4000, 28, 28), dtype=np.uint8))
    np.save("labels.npy", random.integers(10, size=4000))


def compare(earlier, line, rounds):
    """Each side goes first in every other round. Returns the seconds of both."""
    seconds = [[], []]
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            seconds[side].append(seconds_of((earlier, PROGRAM)[side], line))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the earlier release's build folder")
    parser.add_argument("only", nargs="*", help=f"starts of these names: {' '.join(WORKLOADS)}")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    chosen = {k: v for k, v in WORKLOADS.items() if k.startswith(tuple(options.only or [""]))}
    if not chosen:
        parser.error("no workload has such a name")
    earlier = options.build.resolve() / "src" / "mmd_dist"
    print("| Workload | Earlier, s | Now, s | Median ratio | Range of ratios | Over 5% slower |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_inputs(earlier, chosen.values())
        for name, line in chosen.items():
            then, now = compare(earlier, line, options.rounds)
            ratios = [b / a for a, b in zip(then, now, strict=True)]
            ratio = statistics.median(ratios)
            print(
                f"| {name} | {statistics.median(then):.2f} | {statistics.median(now):.2f} "
                f"| {ratio:.3f} | {min(ratios):.2f} to {max(ratios):.2f} "
                f"| {'yes' if ratio > SLOWEST_RATIO else 'no'} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
