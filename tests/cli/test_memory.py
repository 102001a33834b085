"""Limits on address space, and the memory that --dry-run foretells."""

import os

import caps
import pytest
from footprint import foretold_and_peak, write_tables

pytestmark = pytest.mark.unsanitized("they reserve terabytes, and hold freed memory")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("inputs"))
        caps.write_inputs()
        return os.getcwd()


@pytest.mark.parametrize(
    ("job", "ranks"), [*((job, 1) for job in caps.JOBS), ("kmm landmark", 2), ("convert", 2)]
)
def test_under_any_cap_there_is_a_result_or_one_message(inputs, monkeypatch, job, ranks):
    monkeypatch.chdir(inputs)
    first = next(cap for cap in caps.CAPS if caps.succeeds_under(cap, caps.JOBS[job], ranks))
    assert first <= 650


def test_a_short_wide_table_reserves_no_more_than_was_foretold():
    """A round of small samples must not take room for a thousand of them."""
    foretold, peak = foretold_and_peak(
        "kmm", "--kernel", "gaussian", "--method", "exact", *write_tables(40, 8000)
    )
    assert foretold == pytest.approx(peak, rel=0.25)
    assert peak < 100


@pytest.mark.parametrize(
    ("words", "rows", "columns", "ranks"),
    [
        ("kmm", 60, 4000, 1),
        ("kmm --method evfkmm --samples 20", 60, 4000, 1),
        ("kmm --kernel gaussian --method evfkmm --samples 200", 60, 4000, 1),
        ("kmm --method evfkmm --compress on", 60, 4000, 2),
        ("kmm --method landmark --landmarks 8000", 60, 4000, 1),
        ("kmm --kernel gaussian --method exact", 2500, 4, 1),
        ("train --steps 2", 60, 4000, 1),
        ("train --steps 2 --method weighted", 2500, 4, 2),
    ],
)
def test_a_dry_run_foretells_the_peak(words, rows, columns, ranks):
    foretold, peak = foretold_and_peak(*words.split(), *write_tables(rows, columns), ranks=ranks)
    assert foretold == pytest.approx(peak, rel=0.25)
