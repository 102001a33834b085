"""A rank that runs out of memory for the report costs the report alone."""

import json
from pathlib import Path

import numpy as np
import pytest
from jobs import events_of, launch
from test_faults import moments


@pytest.mark.parametrize(
    "words",
    [
        "kmm --fail-on never --out out.csv",
        "train --steps 4 --fail-on never --out out.h5",
        "mask --steps 4 --copies 1 --out out.csv",
    ],
)
def test_memory_runs_out_for_the_report(words):
    tables = np.random.default_rng(0).normal(size=(2, 100, 3))
    tables[1, :50, 0] = np.nan
    np.save("train.npy", tables[0])
    np.save("test.npy", tables[1])
    plain = [*words.split(), "--train", "train.npy", "--test", "test.npy", "--target", "2"]
    reported, out = [*plain, "--report", "report.html"], Path(words.split()[-1])
    first, last = (
        events_of(launch(arguments, fault="1 allocation 1 count"))["allocation"]
        for arguments in (plain, reported)
    )
    for moment in moments(words, last - first, 4):
        out.unlink(missing_ok=True)
        Path("report.html").unlink(missing_ok=True)
        process = launch(reported, fault=f"1 allocation {first + moment} fail")
        if process.returncode == 0:
            assert json.loads(process.stdout)["report"] is None
        else:
            # train samples its rows before it saves the model, so the fault may strike the saving.
            assert words.startswith("train") and "memory" in process.stderr
        assert out.exists() == (process.returncode == 0)
        assert not Path("report.html").exists()
