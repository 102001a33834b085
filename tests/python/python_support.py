"""Tables for the Python package's tests, and a way to run a script that uses it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from harness import BUILD, ONE_NODE, WHEEL_SITE, launcher

PACKAGE_FOLDER = Path(WHEEL_SITE or BUILD / "src" / "python")
VARYING = {"seconds", "phases", "peak_bytes_per_rank", "ranks", "out", "busy_ranks"}


def people(rows, shift, seed):
    """Numbers, text, a date, a boolean and missing cells, under a shuffled index."""
    random = np.random.default_rng(seed)
    age = random.normal(40 + 5 * shift, 10, rows).round(1)
    frame = pd.DataFrame(
        {
            "age": age,
            "visits": random.poisson(3 + shift, rows),
            "city": random.choice(
                ["Oslo", "Lima", "Åre"], rows, p=[0.5 - shift / 5, 0.3, 0.2 + shift / 5]
            ),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "member": random.random(rows) < 0.4 + shift / 5,
            "income": np.where(
                random.random(rows) < 0.05 + shift / 4, np.nan, random.normal(50, 9, rows).round(2)
            ),
            "y": (age / 10 + random.normal(0, 0.1, rows)).round(3),
        },
        index=pd.Index([f"p{i}" for i in random.permutation(rows)], name="person"),
    )
    return frame


def pair(rows=300):
    return people(rows, 0, 1), people(rows - 50, 1, 2)


def saved_pair():
    train, test = pair()
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train, test


def substance(summary):
    """Leaves out what depends on where the tables were, on the ranks and on the clock."""
    if isinstance(summary, list):
        return [substance(item) for item in summary]
    if not isinstance(summary, dict):
        return summary
    if "path" in summary and "rows" in summary:
        return summary["rows"], summary["columns"]
    return {key: substance(value) for key, value in summary.items() if key not in VARYING}


def start_script(text, ranks=1, **options):
    Path("script.py").write_text(textwrap.dedent(text))
    folders = [PACKAGE_FOLDER, Path(__file__).parent, Path(__file__).parents[1] / "support"]
    return subprocess.Popen(
        [*launcher(ranks), sys.executable, "script.py"],
        env=os.environ | ONE_NODE | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def run_script(text, ranks=1):
    with start_script(text, ranks) as process:
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            process.terminate()
    assert process.returncode == 0, output + errors
    return output
