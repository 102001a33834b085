"""Limits on address space, and the memory that --dry-run foretells."""

import os

import caps
import pytest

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
    assert first <= 500
