"""--dry-run, and the cost model behind it."""

import os
from pathlib import Path

import pytest
from harness import refusal, run, summary
from weights import GAUSSIAN, TABLES, shifted_tables, weigh


@pytest.mark.parametrize("method", ["evfkmm", "evfkmm --landmarks 256", "ens-train"])
def test_the_forecast_matches_the_counters_of_the_real_run(method):
    flags = (*GAUSSIAN, "--sample-size", 400, "--method", *method.split())
    _, real = weigh(*shifted_tables(12000, 30000), *flags, ranks=2)
    dry = summary("kmm", *TABLES, *flags, "--dry-run", "--for-ranks", 2)
    assert dry["settings"] == real["settings"]
    for counter in ("kernel_pairs", "bytes", "messages"):
        phases = dry["estimate"]["phases"]
        counted = sum(real["phases"][name][counter] for name in phases)
        assert sum(phase[counter] for phase in phases.values()) == pytest.approx(counted, rel=0.25)


def test_a_dry_run_writes_nothing_and_keeps_the_checkpoint():
    weigh(*shifted_tables())
    os.remove("weights.h5")
    # A solve that stops short leaves its checkpoint behind.
    flags = ("--out", "weights.h5", "--checkpoint", "state.h5", "--checkpoint-interval", 0)
    run("kmm", *TABLES, *flags, "--max-steps", 1, code=1)
    saved = Path("state.h5").read_bytes()
    text = run("kmm", *TABLES, *flags, "--max-steps", 1, "--dry-run").stdout
    assert "Estimate for 1 rank" in text and "exact" in text
    assert sorted(os.listdir()) == ["state.h5", "test.h5", "train.h5"]
    assert Path("state.h5").read_bytes() == saved
    assert "--dry-run" in refusal("kmm", *TABLES, "--for-ranks", 64)


def test_raising_the_step_limit_does_not_resume_the_failed_solves():
    weigh(*shifted_tables())
    flags = ("--checkpoint", "state.h5", "--checkpoint-interval", 0)
    run("kmm", *TABLES, *flags, "--max-steps", 1, code=1)
    assert '"max_steps" differs' in refusal("kmm", *TABLES, *flags)
