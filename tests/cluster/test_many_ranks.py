"""Every command on 64 ranks, against the same command on one."""

from pathlib import Path

import numpy as np
import pytest
from harness import run, summary
from jobs import numbers_in

PAIR = "--train train.csv --test test.csv --target y"
# The command, what it writes or the keys of its summary, and the tolerance.
RUNS = {
    "kmm": (f"kmm {PAIR} --method evfkmm --sample-size 16 --out out.h5", "out.h5", 0),
    "mmd": (f"mmd {PAIR} --permutations 19", ["mmd2", "p_value"], 1e-6),
    "train": (f"train {PAIR} --steps 3 --out out.h5", "out.h5", 1e-3),
    "mask": (f"mask {PAIR} --steps 3 --copies 2 --out out.csv", "out.csv", 0),
    "predict": ("predict --model model.h5 --data test.csv --out out.csv", "out.csv", 1e-5),
    "inspect": ("inspect test.csv", ["rows", "columns"], None),
    "convert": ("convert test.csv --out out.h5", "out.h5", 0),
    "generate": ("generate gaussian --train-rows {rows} --out out", "out/train.h5", 0),
}


@pytest.mark.parametrize("rows", [20, 300])
@pytest.mark.parametrize("command", RUNS)
def test_64_ranks_agree_with_one(tables, command, rows):
    for name in ("train.csv", "test.csv"):
        lines = (tables / "small" / name).read_text().splitlines(keepends=True)
        Path(name).write_text("".join(lines[: rows + 1]))
    if command == "predict":
        run("train", *PAIR.split(), "--steps", 3, "--out", "model.h5")
    words, written, tolerance = RUNS[command]

    def result(ranks):
        report = summary(*words.format(rows=rows).split(), ranks=ranks)
        assert report["ranks"] == ranks
        return numbers_in(written) if isinstance(written, str) else [report[k] for k in written]

    if tolerance is None:
        assert result(64) == result(1)
    else:
        np.testing.assert_allclose(result(64), result(1), rtol=0, atol=tolerance)
