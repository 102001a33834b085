"""--jobs, in a shell that has no settings for MPI. tests/wheel/run.sh runs these on the wheel."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import PROGRAM, WHEEL_SITE, mpirun, refusal, run
from processes import descendants, is_running, wait_until

PAIR = ["--train", "train.csv", "--test", "test.csv", "--target", "y"]
ENDLESS = ["train", *PAIR, "--out", "model.h5", "--method", "baseline", "--steps", 10**11]


def plain_shell():
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PRTE_"))}
    return kept | {"TMPDIR": os.getcwd()}


def run_plainly(*words, env=None, **options):
    command = [PROGRAM, *map(str, words)]
    env = plain_shell() | (env or {})
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, **options)


@contextmanager
def at_work(*words):
    """An endless job of two ranks, with its ranks, once it has shown progress."""
    command = [PROGRAM, *map(str, (*ENDLESS, *words)), "--jobs", "2"]
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=plain_shell(), **streams) as job:
        try:
            while "%" not in (line := job.stderr.readline()):
                assert line
            yield job, descendants(job.pid)
        finally:
            job.terminate()


@pytest.fixture(autouse=True)
def tables(in_scratch_folder):
    run("generate", "gaussian", "--with-target", "--format", "csv", "--out", ".")


def test_any_count_of_jobs_gives_the_same_weights():
    for jobs in 1, 2, 5:
        done = run_plainly("kmm", *PAIR, "--out", f"{jobs}.csv", f"--jobs={jobs}", "--json")
        assert (done.returncode, json.loads(done.stdout)["ranks"]) == (0, jobs), done.stderr
        assert Path(f"{jobs}.csv").read_bytes() == Path("1.csv").read_bytes()


def test_all_means_the_cores_that_the_process_may_use():
    cores = sorted(os.sched_getaffinity(0))
    for allowed in cores[:1], cores[:2]:
        hold = {"preexec_fn": lambda allowed=allowed: os.sched_setaffinity(0, allowed)}
        done = run_plainly("inspect", "train.csv", "--json", "--jobs", "all", **hold)
        assert json.loads(done.stdout)["ranks"] == len(allowed)


def test_jobs_stay_on_this_machine_within_one_task_of_a_scheduler():
    task = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1", "SLURM_JOBID": "7"}
    done = run_plainly("inspect", "train.csv", "--json", "--jobs", 2, env=task)
    assert json.loads(done.stdout)["ranks"] == 2


def test_bad_input_gets_one_message_and_its_exit_code():
    done = run_plainly("inspect", "absent.csv", "--jobs", 2)
    assert (done.returncode, done.stdout, done.stderr.count("absent.csv")) == (2, "", 1)


@pytest.mark.parametrize("jobs", ["0", "-2", "two", "1.5", "1025"])
def test_a_bad_count_is_refused(jobs):
    assert "from 1 to 1024, or all" in refusal("inspect", "train.csv", "--jobs", jobs)


def test_jobs_under_a_launcher_of_other_ranks_are_refused():
    done = run("inspect", "train.csv", "--jobs", 3, wrapper=mpirun(2), code=2)
    assert ("from the wheel" if WHEEL_SITE else "leave one of them out") in done.stderr


def test_sigusr1_saves_the_checkpoint():
    with at_work("--checkpoint", "state.h5") as (job, _):
        job.send_signal(signal.SIGUSR1)
        assert job.wait(60) == 75
    assert os.path.exists("state.h5")


@pytest.mark.parametrize("victim", ["launcher", "rank"])
def test_no_rank_is_left_when_a_process_is_killed(victim):
    with at_work() as (job, ranks):
        assert len(ranks) >= 2
        os.kill(job.pid if victim == "launcher" else ranks[-1], signal.SIGKILL)
        assert job.wait(60) != 0
        wait_until(lambda: not any(map(is_running, ranks)))
    assert not os.path.exists("model.h5")
