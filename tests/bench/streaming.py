"""Default kmm streamed from disk: its time, memory and error as the rows grow tenfold, beside the
same job in memory."""

import argparse
import contextlib
import os
from pathlib import Path

import numpy as np
from caps import limited_to
from harness import run
from selection_bias import relative_nmse
from splits import print_header, print_row, run_kmm, scratch_folder
from weights import read_weights

MEGABYTES = 1000


@contextlib.contextmanager
def tables_of(rows, options):
    with contextlib.chdir(options.keep) if options.keep else scratch_folder():
        folder = Path(f"{rows}x{options.width}")
        if not (folder / "truth.h5").exists():
            shape = ("--train-rows", rows, "--test-rows", rows, "--width", options.width)
            run("generate", "gaussian", "--out", folder, *shape, ranks=options.ranks, timeout=None)
        with contextlib.chdir(folder):
            yield


def prepare_cache(is_warm):
    """A job finds both tables in the page cache, or neither."""
    for name in ("train.h5", "test.h5"):
        with open(name, "rb") as file:
            while is_warm and file.read(1 << 24):
                pass
            if not is_warm:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(rows, options):
    """Returns the seconds of the streamed job, which may not even reserve more than the limit."""
    limit = {"wrapper": limited_to(MEGABYTES), "ranks": options.ranks}
    prepare_cache(options.warm)
    streamed, on_disk = run_kmm("--memory", f"{MEGABYTES}MB", **limit)
    prepare_cache(options.warm)
    held, in_memory = run_kmm(ranks=options.ranks)
    os.remove("weights.h5")
    assert np.array_equal(streamed, held)
    print_row(
        f"{rows:,} + {rows:,}",
        f"{on_disk['wall']:.1f}",
        f"{on_disk['peak_bytes_per_rank'] / 1e6:,.0f}",
        f"{on_disk['scratch_bytes_per_rank'] / 1e6:,.0f}",
        f"{in_memory['wall']:.1f}",
        f"{in_memory['peak_bytes_per_rank'] / 1e6:,.0f}",
        f"{relative_nmse(streamed, read_weights('truth.h5')):.2g}",
        on_disk["solves"]["steps"],
        ", ".join(f"{name} {phase['seconds']:.1f}" for name, phase in on_disk["phases"].items()),
    )
    return on_disk["wall"]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--rows", type=int, default=50_000_000, help="of each table, at the larger size"
)
parser.add_argument("--width", type=int, default=16)
parser.add_argument("--ranks", type=int, default=2)
parser.add_argument("--warm", action="store_true", help="start with the tables in the page cache")
parser.add_argument("--keep", help="a folder in which the tables stay for the next run")
options = parser.parse_args()
titles = ("Seconds", "MB a rank", "MB on disk", "Seconds in memory", "MB in memory")
print_header("Rows", *titles, "NMSE", "Steps", "Seconds by phase")
seconds = []
for rows in (options.rows // 10, options.rows):
    with tables_of(rows, options):
        seconds.append(measure(rows, options))
print(f"\nTen times the rows took {seconds[1] / seconds[0]:.1f} times as long.")
