"""What the program asks of Open MPI and OpenBLAS as it starts."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import ONE_NODE, command_line, refusal, run


def untuned():
    needed = ("ROOT", "rmaps", "tmpdir")
    return {
        name: value
        for name, value in (os.environ | ONE_NODE).items()
        if "OMPI_" not in name or any(word in name for word in needed)
    }


def settings_in_force(ranks=1, **variables):
    """Open MPI lists the parameters that came from the environment."""
    process = subprocess.run(
        command_line("--version", ranks=ranks),
        env=untuned() | {"OMPI_MCA_mpi_show_mca_params": "enviro"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    found = dict(re.findall(r"\] (\w+)=(\S*) \(", process.stderr))
    if "mpi_show_mca_params" not in found:
        pytest.skip("this MPI is not Open MPI")
    return found


def test_a_lone_process_looks_for_no_network():
    assert settings_in_force().items() >= {"pml": "ob1", "btl": "self"}.items()


def test_lone_processes_that_start_together_share_no_folder():
    folder = Path("session").resolve()
    folder.mkdir()
    untouched = folder.stat().st_mtime_ns
    env = untuned() | {"OMPI_MCA_orte_tmpdir_base": str(folder)}
    jobs = [subprocess.Popen(command_line("--version"), env=env) for _ in range(8)]
    assert [job.wait() for job in jobs] == [0] * 8
    assert folder.stat().st_mtime_ns == untouched


def test_the_users_own_settings_win():
    assert settings_in_force(OMPI_MCA_btl="self,tcp")["btl"] == "self,tcp"


def test_a_launched_job_is_left_alone():
    assert not settings_in_force(ranks=2).keys() & {"pml", "btl", "ess_singleton_isolated"}


def threads_and_cores(blas_threads):
    """Of a job that is under way, as its first checkpoint shows."""
    saved = Path(f"saved{blas_threads}")
    words = "train --train train.h5 --test test.h5 --target y --steps 1e9 --out m.h5 --quiet"
    words += f" --checkpoint {saved} --checkpoint-interval 0"
    env = os.environ | ONE_NODE | {"OPENBLAS_NUM_THREADS": str(blas_threads)}
    with subprocess.Popen(command_line(*words.split()), env=env) as job:
        try:
            while not saved.exists():
                assert job.poll() is None
                time.sleep(0.01)
            return len(os.listdir(f"/proc/{job.pid}/task")), os.sched_getaffinity(job.pid)
        finally:
            job.kill()


def test_blas_starts_no_threads_and_the_process_keeps_its_cores():
    run("generate", "missingness", "--train-rows", 200, "--test-rows", 200, "--out", ".")
    assert threads_and_cores(64) == (threads_and_cores(1)[0], os.sched_getaffinity(0))


GENERATE = ["generate", "gaussian", "--train-rows", 10, "--test-rows", 10, "--out", "made"]


@pytest.mark.parametrize("variable", ["SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_one_of_several_separate_jobs_is_refused_with_the_fix(variable):
    message = refusal(*GENERATE, env={variable: "4"})
    assert "started 4 processes" in message
    assert "srun --mpi=pmix" in message
    assert message.endswith(f"unset {variable}")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "variables",
    [
        pytest.param({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, id="a batch script"),
        pytest.param({"SLURM_STEP_NUM_TASKS": "1", "SLURM_NTASKS": "4"}, id="srun -n 1"),
        pytest.param({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}, id="srun --pty"),
        pytest.param({"SLURM_STEP_NUM_TASKS": "4", "OMPI_COMM_WORLD_SIZE": "1"}, id="mpirun -n 1"),
    ],
)
def test_a_lone_process_in_a_larger_allocation_runs(variables):
    run(*GENERATE, env=variables)
