"""After any fault: a prompt non-zero exit, the earlier output intact, and a right resumed run.

MMD_DIST_EVERY_FAULT=1 tries every moment in place of a seeded few.
"""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from jobs import COMMANDS, JOBS, SAVE_OFTEN, errors_of, launch, numbers_in
from sandbox import require

EARLIER = b"an earlier result"


def moments(seed, total, count):
    every = range(1, total + 1)
    if os.environ.get("MMD_DIST_EVERY_FAULT"):
        return every
    return sorted(random.Random(seed).sample(every, min(count, total)))


def start_afresh(case, folder="."):
    for path in Path(folder).iterdir():
        path.unlink()
    if case.job.out:
        Path(folder, case.job.out).write_bytes(EARLIER)


def check_output_is_whole(case):
    """A fault in the last moments comes after the new result is in place."""
    if case.job.out and Path(case.job.out).read_bytes() != EARLIER:
        np.testing.assert_array_equal(numbers_in(case.job.out), case.expected)


def check_clean_failure(case, process, cause, codes=(1,), folder="."):
    assert process.returncode in codes, process.stderr
    [error] = errors_of(process)
    assert cause in error
    assert "Sanitizer" not in process.stderr and "runtime error" not in process.stderr
    assert set(os.listdir(folder)) <= {case.job.out, "saved", "filler"}
    assert not case.job.out or Path(folder, case.job.out).read_bytes() == EARLIER


def check_resumes(case):
    case.check(launch(case.arguments + SAVE_OFTEN))
    assert set(os.listdir()) == {case.job.out} - {""}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_rank_is_killed(case_of, command):
    case = case_of(command)
    at_random = [f"{n % 2} message {n}" for n in moments(command, case.events["message"], 3)]
    in_a_save = ["1 sync 2", "0 write 2", "0 rename 2"]
    in_the_last_write = [f"1 sync {case.events['rename']}"]
    for moment in at_random + in_a_save + in_the_last_write:
        start_afresh(case)
        process = launch(case.arguments + SAVE_OFTEN, fault=f"{moment} kill")
        assert process.returncode == 128 + 9, moment
        check_output_is_whole(case)
        check_resumes(case)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_write_fails_on_one_rank(case_of, command):
    case = case_of(command)
    start_afresh(case)
    for moment, cause in [
        (f"0 write {case.events['write']}", "No space left"),
        ("1 sync 1", "quota"),
        ("0 rename 1", "Input/output error"),
    ]:
        process = launch(case.arguments + SAVE_OFTEN, fault=f"{moment} fail")
        check_clean_failure(case, process, cause)
    check_resumes(case)


@pytest.mark.parametrize("name", JOBS)
def test_an_allocation_fails_on_one_rank(case_of, name):
    case = case_of(name)
    failures = 0
    for n in moments(name, case.events["allocation"], 4):
        start_afresh(case)
        process = launch(case.arguments + SAVE_OFTEN, fault=f"{n % 2} allocation {n} fail")
        print(f"allocation {n} on rank {n % 2}")
        # Rank 1 allocates less often than rank 0, and some work can do without its buffer.
        if process.returncode == 0:
            case.check(process)
        else:
            failures += 1
            check_clean_failure(case, process, "memory")
    assert failures > 0
    check_resumes(case)


@pytest.mark.sanitized
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_sanitizer_would_report_a_leak_of_ours(case_of, ranks):
    process = launch(case_of("kmm").arguments, ranks, f"{ranks - 1} step 1 leak")
    assert process.returncode != 0
    assert "LeakSanitizer" in process.stderr and "arena_alloc" in process.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk(case_of, sandbox, command):
    case = case_of(command)
    sandbox.shell('mount -t tmpfs -o size=8m none "$PWD"')
    disk = sandbox.view(".")
    for free_pages in range(5) if command == "kmm" else (1,):
        start_afresh(case, disk)
        space = os.statvfs(disk)
        Path(disk, "filler").write_bytes(bytes((space.f_bavail - free_pages) * space.f_bsize))
        for options in [SAVE_OFTEN, []] if case.job.out else [SAVE_OFTEN]:
            process = launch(case.arguments + options, inside=sandbox.prefix())
            check_clean_failure(case, process, "No space left", folder=disk)
    Path(disk, "filler").unlink()
    case.check(launch(case.arguments + SAVE_OFTEN, inside=sandbox.prefix()), folder=disk)


@pytest.mark.parametrize("kilobytes", [2, 6, 12, 16])
def test_a_limit_on_file_size(case_of, kilobytes):
    case = case_of("kmm")
    start_afresh(case)
    limited = ["bash", "-c", f'ulimit -f {kilobytes}; exec "$@"', "bash"]
    check_clean_failure(case, launch(case.arguments, 1, inside=limited), "File too large")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unwritable_folder(case_of, command):
    case = case_of(command)
    as_a_user = []
    if os.geteuid() == 0:
        require("setpriv")
        as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    start_afresh(case)
    assert launch(case.arguments + SAVE_OFTEN, fault="0 step 1 stop").returncode == 75
    os.chmod(".", 0o555)
    process = launch(case.arguments + SAVE_OFTEN, inside=as_a_user)
    os.chmod(".", 0o755)
    check_clean_failure(case, process, "Permission denied", codes=[2])
    check_resumes(case)
