import functools

import pytest
from harness import run
from jobs import JOBS, SAVE_OFTEN, Case, events_of, launch, result_of
from sandbox import Sandbox


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    large = "gaussian --with-target --train-rows 2000 --test-rows 5000 --width 4"
    small = "missingness --train-rows 300 --test-rows 300 --format csv"
    run("generate", *large.split(), "--out", folder / "large")
    run("generate", *small.split(), "--out", folder / "small")
    return folder


@pytest.fixture(scope="session")
def case_of(tables, tmp_path_factory):
    @functools.cache
    def unbroken(name):
        job = JOBS[name]
        [train], [test] = ((tables / job.tables).glob(f"{t}.*") for t in ("train", "test"))
        arguments = [*job.words.split(), "--train", train, "--test", test, "--target", "y"]
        arguments += ["--out", job.out] if job.out else []
        folder = tmp_path_factory.mktemp("unbroken")
        process = launch(
            arguments + SAVE_OFTEN, fault="0 allocation 1 count", inside=["env", "-C", folder]
        )
        return Case(job, arguments, result_of(job, process, folder), events_of(process))

    return unbroken


@pytest.fixture
def sandbox():
    with Sandbox() as box:
        yield box
