"""The program on a simulated cluster.

The jobs "rich" and "default" have the same tables on every number of ranks. The others hold a
rank's rows fixed.
"""

import argparse
import functools
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import run, summary
from lightgbm_odds import add_keep_option, case_folder
from rich import name_of, write_case
from rich_shifts import KINDS
from simulator import build, simulate
from splits import print_header, print_row, scratch_folder
from weights import read_weights

FORECAST = ("learn kernel", "kernel means", "solve")
TRAIN = "train --target y --out model.h5 --fail-on never --steps 512 --method"
GROWING = "--hidden 64,64,32 --batch {batch}"
BATCH_ROWS = 256  # on a rank
SHIFTS = {"gaussian": ["--with-target"], "missingness": []}


@dataclass(frozen=True)
class Job:
    words: str
    rows: int  # of each table, on a rank
    phase: str = ""  # that is timed, if not the whole command
    shift: str = "gaussian"
    is_fixed: bool = False  # the rows are then those of all ranks together


JOBS = {
    "kmm": Job("kmm --target y --out weights.h5", 250_000),
    "mmd": Job("mmd --target y --landmarks 512 --permutations 0", 250_000),
    "evfkmm": Job("kmm --target y --out weights.h5 --method evfkmm --compress on", 25_000),
    "baseline": Job(f"{TRAIN} baseline {GROWING}", 5_000, "train"),
    "repr": Job(f"{TRAIN} repr {GROWING}", 5_000, "train"),
    "hybrid": Job(f"{TRAIN} hybrid {GROWING}", 5_000, "train", "missingness"),
    "default": Job("train --target y --out model.h5", 2_000_000, is_fixed=True),
}


@functools.cache
def tables_of(shift, rows):
    folder = Path(f"{shift}-{rows}")
    shape = ("--train-rows", rows, "--test-rows", rows, "--width", 16, *SHIFTS[shift])
    run("generate", shift, "--out", folder, *shape, ranks=2)
    return "--train", folder / "train.h5", "--test", folder / "test.h5"


def against_a_real_run(words, simulated):
    if words[0] == "mmd":
        return f"{abs(summary(*words, ranks=2)['mmd2'] / simulated['mmd2'] - 1):.0e} apart"
    if words[0] == "train":
        test = words[words.index("--test") + 1]
        metrics = summary("predict", "--model", "model.h5", "--data", test)["metrics"]
        return f"RMSE {metrics['rmse']:.4f}"
    weights = read_weights()
    summary(*words, ranks=2)
    return "same bits" if weights.tobytes() == read_weights().tobytes() else "DIFFERENT"


def against_the_model(words, simulated):
    phases = simulated["phases"]
    seconds = sum(phases[name]["seconds"] for name in FORECAST if name in phases)
    # Simulated too, so that it calibrates by the same clock.
    dry = simulate(
        *words, "--dry-run", "--for-ranks", simulated["ranks"], ranks=1, heap_bytes=10**8
    )
    forecast = dry["estimate"]["seconds"]
    return f"{forecast:.2f} / {seconds:.2f} ({forecast / seconds - 1:+.0%})"


def measure(name, job, options):
    first = None
    for ranks in options.ranks:
        rows = job.rows // ranks if job.is_fixed else options.rows or job.rows
        tables = tables_of(job.shift, rows * ranks)
        words = [*job.words.format(batch=BATCH_ROWS * ranks).split(), *tables]
        result = simulate(
            *words,
            ranks=ranks,
            heap_bytes=ranks * (30 * 10**6 + 200 * rows),
            settings=options.setting,
        )
        phases = {phase: round(of["seconds"], 4) for phase, of in result["phases"].items()}
        print(name, ranks, phases, file=sys.stderr)
        seconds = result["phases"][job.phase]["seconds"] if job.phase else result["seconds"]
        cost = seconds * ranks if job.is_fixed else seconds
        first = first or cost
        print_row(
            name,
            f"{rows:,}",
            ranks,
            f"{seconds:.3g}",
            f"{first / cost:.0%}",
            "" if options.no_real_runs else against_a_real_run(words, result),
            against_the_model(words, result) if words[0] == "kmm" else "",
            f"{result['host_seconds']:.0f}",
        )


def rich_tables(kind, rows, keep):
    """In HDF5, since the simulated program has no Parquet module."""
    here, words = Path.cwd(), []
    with case_folder(keep, name_of(kind, rows, 0)):
        write_case(kind, rows, 0)
        for side in "train", "test":
            words += [f"--{side}", here / f"{side}.h5"]
            run("convert", f"{side}.parquet", "--out", words[-1])
    return words


def measure_fixed(kind, options):
    rows, first, expected = options.rich_rows, None, None
    words = ["kmm", "--out", "weights.h5", *rich_tables(kind, rows, options.keep)]
    if not options.no_real_runs:
        summary(*words, ranks=2, timeout=None)
        expected = read_weights().tobytes()
    for ranks in options.ranks:
        heap_bytes = ranks * 30 * 10**6 + 400 * rows
        result = simulate(*words, ranks=ranks, heap_bytes=heap_bytes, settings=options.setting)
        first, expected = first or result["seconds"], expected or read_weights().tobytes()
        print_row(
            kind,
            f"{rows:,}",
            ranks,
            f"{result['seconds']:.3g}",
            f"{first / result['seconds']:.1f}",
            "same bits" if read_weights().tobytes() == expected else "DIFFERENT",
            f"{result['host_seconds']:.0f}",
            ", ".join(f"{name} {of['seconds']:.3f}" for name, of in result["phases"].items()),
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jobs", nargs="+", choices=[*JOBS, "rich"], default=[*JOBS, "rich"])
parser.add_argument("--ranks", type=int, nargs="+", default=[4, 16, 64])
parser.add_argument("--rows", type=int, help="of each table on a rank, in place of the job's own")
parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["mixture"], help="of rich shift")
parser.add_argument("--rich-rows", type=int, default=5_000_000, help="in each rich table")
parser.add_argument(
    "--setting", action="append", default=[], help="for smpirun, as --setting=--cfg=..."
)
parser.add_argument("--no-real-runs", action="store_true")
add_keep_option(parser)
options = parser.parse_args()

build()
with scratch_folder():
    if growing := [name for name in options.jobs if name in JOBS]:
        checks = "Against a real run", "Model / simulated", "Host seconds"
        print_header("Job", "Rows a rank", "Ranks", "Simulated seconds", "Efficiency", *checks)
        for name in growing:
            measure(name, JOBS[name], options)
    if "rich" in options.jobs:
        checks = "Weights", "Host seconds", "Phases"
        print_header("Rich shift", "Rows", "Ranks", "Simulated seconds", "Speed-up", *checks)
        for kind in options.kinds:
            measure_fixed(kind, options)
