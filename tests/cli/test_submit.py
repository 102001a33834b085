"""The submit script's job scripts, read as text and run under bash with stand-in schedulers."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import ONE_NODE, ROOT

SUBMIT = ROOT / "mpi_launch" / "submit.sh"
LIMITS = ["--ranks", "2", "--time", "01:00:00"]
AWKWARD = ["a b", "it's", '"q"', "two\n#SBATCH lines\n", "", "$HOME `id` *", "\\", "é\r", "END"]


def write_program(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


@pytest.fixture(autouse=True)
def stand_ins(in_scratch_folder, monkeypatch):
    Path("a folder's name").mkdir()
    monkeypatch.chdir("a folder's name")
    for name in ("scontrol", "qsub"):
        write_program(name, f'#!/bin/sh\necho {name} "$@" $MMD_DIST_RESTARTS > requeued\n')
    write_program("launch", '#!/bin/sh\nwhile [ "$1" != ./job ]; do shift; done\nexec "$@"\n')
    Path("hosts").write_text("localhost slots=2\n")
    variables = {"PATH": f"{os.getcwd()}:{os.environ['PATH']}", "PBS_NODEFILE": "hosts"}
    for name, value in (ONE_NODE | variables | {"SLURM_JOB_ID": "7"}).items():
        monkeypatch.setenv(name, value)


def job_script(*words):
    command = [SUBMIT, "--dry-run", "--program", "./job", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def start(script):
    Path("script").write_text(script)
    return subprocess.Popen(["bash", "script"], stdin=subprocess.DEVNULL)


def start_job(scheduler, job, *options):
    write_program("job", f"#!/bin/bash\n{job}\n")
    return start(job_script("--scheduler", scheduler, "--launcher", "launch", *options, "kmm"))


def directives(script, prefix):
    return [line.removeprefix(prefix) for line in script.splitlines() if line.startswith(prefix)]


SITE = [
    "--ranks",
    "64",
    "--nodes",
    "2",
    "--time",
    "1-02:30:00",
    "--queue",
    "long",
    "--account",
    "lab",
]


def test_slurm_directives():
    script = job_script("--scheduler=slurm", *SITE, "--directive", "--mem=8G", "kmm", *AWKWARD)
    assert directives(script, "#SBATCH ") == [
        *["--job-name=mmd_dist-kmm", "--ntasks=64", "--nodes=2", "--time=1-02:30:00"],
        *["--partition=long", "--account=lab", "--signal=B:USR1@180", "--requeue"],
        *["--open-mode=append", "--mem=8G"],
    ]


def test_pbs_directives():
    script = job_script("--scheduler=pbs", *SITE, "--setup", "module load mmd_dist", "kmm")
    assert directives(script, "#PBS ") == [
        *["-N mmd_dist-kmm", "-S /bin/bash", "-j oe", "-V", "-l select=2:ncpus=32:mpiprocs=32"],
        *["-l place=scatter", "-l walltime=26:30:00", "-q long", "-A lab"],
    ]
    assert "\nmodule load mmd_dist\n" in script
    assert 'mpirun -n 64 -hostfile "$PBS_NODEFILE" ./job kmm' in script


@pytest.mark.parametrize("options", [[], ["--nodes", "2", "--directive", "-l place=vscatter:excl"]])
def test_pbs_placement_is_otherwise_left_to_the_site_or_the_user(options):
    assert "place=scatter" not in job_script("--scheduler=pbs", *LIMITS, *options, "kmm")


@pytest.mark.parametrize("scheduler", ["slurm", "pbs", "mpirun"])
def test_arguments_reach_every_rank_unchanged(scheduler):
    record = "json.dump(sys.argv[1:], open(f'rank{os.getpid()}', 'w'))"
    write_program("job", f"#!{sys.executable}\nimport json, os, sys\n{record}\n")
    options = ["--hostfile", "hosts"] if scheduler == "mpirun" else LIMITS
    words = ["kmm", *AWKWARD, "--checkpoint=c"]
    assert start(job_script("--scheduler", scheduler, *options, *words)).wait() == 0
    assert [json.loads(path.read_text()) for path in Path().glob("rank*")] == [words, words]


def test_a_checkpoint_is_added_where_there_is_none():
    def launch_line(*words):
        return job_script("--scheduler", "mpirun", *words).splitlines()[-1]

    assert launch_line("kmm", "--out", "w.h5").endswith(" --checkpoint w.h5.checkpoint")
    assert launch_line("mask", "--out=m.csv").endswith(" --checkpoint m.csv.checkpoint")
    assert launch_line("train", "--checkpoint", "c").count("--checkpoint") == 1
    assert "--checkpoint" not in launch_line("convert", "a.csv", "--out", "a.h5")
    names = [launch_line("mmd", "--train", name).split()[-1] for name in "aab"]
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize(
    "job, status, requeued",
    [
        ("trap 'exit 75' USR1", 0, True),
        ("", 0, True),
        ("trap 'trap \"exit 75\" USR1' USR1", 0, True),
        ("trap 'exit 0' USR1", 0, False),
        ("trap 'exit 1' USR1", 1, False),
    ],
    ids=["saves", "dies of it", "loses the first", "finishes", "fails"],
)
def test_slurms_warning(job, status, requeued):
    process = start_job("slurm", f"{job}\ntouch ready\nwhile sleep 0.1; do :; done", *LIMITS)
    while not Path("ready").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGUSR1)
    assert process.wait(timeout=120) == status
    assert Path("requeued").exists() == requeued
    assert not requeued or Path("requeued").read_text() == "scontrol requeue 7\n"


def test_pbs_ends_a_deaf_job_before_the_limit_and_submits_it_again():
    job = "trap '' USR1\nwhile sleep 0.1; do :; done"
    assert start_job("pbs", job, "--ranks", "1", "--time", "00:00:02").wait(timeout=120) == 0
    assert Path("requeued").read_text() == f"qsub {Path('script').resolve()} 1\n"


def test_requeues_are_limited(monkeypatch):
    monkeypatch.setenv("SLURM_RESTART_COUNT", "3")
    assert start_job("slurm", "exit 75", *LIMITS, "--requeues", "3").wait() == 75
    assert not Path("requeued").exists()


@pytest.mark.parametrize(
    "words, message",
    [
        ("--scheduler slurm kmm", "needs --ranks and --time"),
        ("--ranks many kmm", "--ranks must be a whole number"),
        ("--time 90 kmm", "HH:MM:SS"),
        ("--train a kmm", "go after its name"),
        ("--ranks", "needs a value"),
        ("--ranks 2", "name a command"),
        ("--hostfile absent kmm", "cannot read the hostfile"),
        ("--scheduler mpirun --queue q kmm", "without Slurm or PBS"),
        ("--scheduler pbs --ranks 5 --nodes 2 --time 01:00:00 kmm", "multiple of --nodes"),
        ("--scheduler slurm --ranks 2 --time 00:01:00 --warning 60 kmm", "longer than the warning"),
        ("kmm --delimiter :", "--option=:"),
    ],
)
def test_refusals(words, message):
    command = [SUBMIT, "--dry-run", "--program", "./job", *words.split()]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
