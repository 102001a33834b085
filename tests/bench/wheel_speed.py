"""The self-contained wheel beside the source build: its size, its import, and calls with `jobs`."""

import argparse
import os
import statistics
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import BUILD
from splits import print_header, print_row, scratch_folder

IMPORTS = {
    "import mmd_dist": ("", "import mmd_dist"),
    "Its first use, after pandas": ("import pandas", "from mmd_dist import kmm"),
    "Its first use, with NumPy and pandas": ("", "from mmd_dist import kmm"),
}
TABLES = """
    import mmd_dist, numpy as np, pandas as pd
    random = np.random.default_rng(0)
    old, new = (pd.DataFrame(random.standard_normal(({}, 16), "f4") + s) for s in (0, 0.1))
    old["y"] = np.sin(old[0]) + old[1] * old[2] + random.normal(0, 0.3, len(old))
    command = mmd_dist.{}
"""
CALLS = [("kmm", 5_000), ("kmm", 2_000_000), ("train", 500_000)]


def seconds(folders, before, timed, repeats):
    """The median of each build. They take turns, each time in a new process."""
    script = f"import time\n{textwrap.dedent(before)}\nstart = time.perf_counter()\n{timed}\n"
    words = [sys.executable, "-c", script + "print(time.perf_counter() - start)"]
    settings = [os.environ | {"PYTHONPATH": str(folder)} for folder in folders]
    turns = [
        [float(subprocess.check_output(words, env=env)) for env in settings] for _ in range(repeats)
    ]
    return [f"{statistics.median(times):.3f}" for times in zip(*turns, strict=True)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("wheel", type=lambda path: Path(path).resolve(), help="from build_wheel.sh")
parser.add_argument("--repeats", type=int, default=7)
options = parser.parse_args()
print(f"{options.wheel.name}: {options.wheel.stat().st_size / 1e6:.1f} MB")
with scratch_folder():
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", "site"]
    subprocess.run([sys.executable, *install, options.wheel], check=True)
    folders = Path("site").resolve(), BUILD / "src" / "python"
    print_header("Seconds", "Wheel", "Source build")
    for title, lines in IMPORTS.items():
        print_row(title, *seconds(folders, *lines, options.repeats))
    for command, rows in CALLS:
        for jobs in 1, 2:
            call = f"command(old, new, target='y', jobs={jobs}, progress=False)"
            lines = TABLES.format(rows, command), call
            times = seconds(folders, *lines, options.repeats)
            print_row(f"{command}, {rows:,} rows a table, jobs={jobs}", *times)
