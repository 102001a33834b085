"""Runs the main commands on every format, from Python and from the command, on one core and two.

Its arguments are the folder of tables, a folder to work in, and the command. It prints the results
as JSON, and needs only NumPy and pandas beside the package.
"""

import json
import os
import subprocess
import sys
import warnings

import mmd_dist
import pandas as pd

tables, folder, program = sys.argv[1:]
os.chdir(folder)
warnings.simplefilter("ignore", mmd_dist.ShiftWarning)
WATCH = {"target": "y", "score": "score", "window_rows": 200}


def command(name, *operands, **keywords):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    return json.loads(subprocess.check_output([program, name, *operands, *flags, "--json"]))


def column_of(path, name):
    """What was written is also read again."""
    command("convert", path, out="copy.csv")
    return pd.read_csv("copy.csv", float_precision="round_trip")[name].tolist()


def forecasts(summary):
    return [window["metrics"]["rmse"]["forecast"] for window in summary["windows"]]


def from_command(train, test, ending, jobs):
    pair = {"train": train, "test": test, "jobs": jobs}
    ranks = command("kmm", **pair, target="y", out=f"weights.{ending}")["ranks"]
    found = {
        "weights": column_of(f"weights.{ending}", "weight"),
        "forecasts": forecasts(command("monitor", **pair, **WATCH)),
    }
    for arch in "trees", "blend":
        command("train", **pair, target="y", drop="score", arch=arch, out="model.h5")
        command("predict", model="model.h5", data=test, out=f"predicted.{ending}", jobs=jobs)
        found[arch] = column_of(f"predicted.{ending}", "prediction")
    return ranks, found


def from_python(train, test, ending, jobs):
    if ending == "csv":
        train, test = (pd.read_csv(path, float_precision="round_trip") for path in (train, test))
    result = mmd_dist.kmm(train, test, target="y", out=f"weights.{ending}", jobs=jobs)
    found = {
        "weights": column_of(f"weights.{ending}", "weight"),
        "forecasts": forecasts(mmd_dist.monitor(train, test, **WATCH, jobs=jobs).summary),
    }
    for arch in "trees", "blend":
        mmd_dist.train(train, test, target="y", drop="score", arch=arch, jobs=jobs).save("model.h5")
        found[arch] = list(mmd_dist.load("model.h5").predict(test, jobs=jobs))
    return result.summary["ranks"], found


results = {}
for way in from_command, from_python:
    for ending in "csv", "parquet", "h5":
        for jobs in 1, 2:
            pair = (f"{tables}/{side}.{ending}" for side in ("train", "test"))
            ranks, results[f"{way.__name__} {ending} {jobs}"] = way(*pair, ending, jobs)
            assert ranks == jobs
print(json.dumps(results))
