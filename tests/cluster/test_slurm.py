"""A real Slurm of one node, on the loopback interface of a private network."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, ROOT
from jobs import WITH_FAULTS, numbers_in
from sandbox import Sandbox, require, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/run/slurm/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
MailProg=/bin/true
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
TmpFS=/dev/shm
NodeName=node NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=node Default=YES State=UP
"""
AWKWARD_NAME = 'it\'s a "weights"\n$file *.h5'


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    require("munged", "slurmctld", "slurmd", "sbatch")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(CONFIGURATION)
    (folder / "hosts").write_text("127.0.0.1 localhost node\n")
    with Sandbox() as box:
        box.environment = {k: v for k, v in box.environment.items() if not k.startswith("SLURM_")}
        box.environment |= {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }
        box.shell(f"""
            hostname node
            mount --bind {folder}/hosts /etc/hosts
            ip address add 127.0.0.2/8 dev lo
            mkdir -p /run/slurm/state /run/slurm/spool
            head -c 128 /dev/urandom > /run/slurm/munge.key
            chmod 600 /run/slurm/munge.key""")
        files = [f"--{name}-file=/run/slurm/munge.{name}" for name in ("key", "pid", "seed")]
        socket = "/run/slurm/munge.socket"
        box.start(folder / "munged.log", "munged", "-F", "-f", f"--socket={socket}", *files)
        wait_until(lambda: os.path.exists(box.view(socket)))
        box.start(folder / "slurmctld.log", "slurmctld", "-D", "-c")
        box.start(folder / "slurmd.log", "slurmd", "-D")
        wait_until(lambda: box.shell("sinfo -h -o %T || true").strip() == "idle")
        yield box


def submit(slurm, case, *options, fault=""):
    arguments = [AWKWARD_NAME if word == case.job.out else word for word in case.arguments]
    script = [ROOT / "mpi_launch" / "submit.sh", "--ranks", 3, "--program", WITH_FAULTS]
    return slurm.run(*script, *options, *arguments, MMD_DIST_FAULT=fault).split()[-1]


def finish(slurm, job):
    """Returns the job's last state, its restarts and its log."""
    states = "COMPLETED,FAILED,TIMEOUT,CANCELLED"
    wait_until(lambda: slurm.run("squeue", "-h", "-j", job, "-t", states))
    fields = slurm.run("squeue", "-h", "-j", job, "-t", "all", "-O", "State,RestartCnt").split()
    return fields[0], int(fields[1]), Path(f"slurm-{job}.out").read_text()


def check_resumed_to_the_right_weights(slurm, case, job):
    state, restarts, log = finish(slurm, job)
    assert (state, restarts) == ("COMPLETED", 1), log
    assert "stopped at the checkpoint" in log and "resuming from" in log
    np.testing.assert_array_equal(numbers_in(AWKWARD_NAME), case.expected)
    assert set(os.listdir()) == {AWKWARD_NAME, "held", f"slurm-{job}.out"}


def test_srun_stops_on_a_signal_and_resumes(slurm, case_of):
    case = case_of("kmm")
    options = ["--time", "01:00:00", "--launcher", "srun --mpi=pmix"]
    job = submit(slurm, case, *options, fault="1 step 1 hold")
    wait_until(Path("held").exists)
    slurm.run("scancel", "--batch", "--signal=USR1", job)
    check_resumed_to_the_right_weights(slurm, case, job)


def test_the_warning_before_the_time_limit_requeues_the_job(slurm, case_of):
    # Slurm looks every 30 seconds for warnings that are due. The later run cannot be warned.
    case = case_of("kmm")
    job = submit(slurm, case, "--time", "01:00:00", "--warning", 600, fault="1 step 1 hold")
    wait_until(Path("held").exists)
    slurm.run("scontrol", "update", f"JobId={job}", "TimeLimit=10")
    wait_until(lambda: "Restarts=1" in slurm.run("scontrol", "show", "job", job))
    slurm.run("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    check_resumed_to_the_right_weights(slurm, case, job)


def test_a_job_that_fails_is_not_requeued(slurm, case_of):
    job = submit(slurm, case_of("kmm"), "--time", "01:00:00", fault="1 sync 1 fail")
    state, restarts, log = finish(slurm, job)
    assert (state, restarts) == ("FAILED", 0)
    assert "quota" in log


@pytest.mark.unsanitized("the Python package is not built with the sanitizers")
@pytest.mark.parametrize("plugin", ["none", "pmix"])
def test_a_plain_python_call_in_one_task_of_several_runs_alone(slurm, plugin):
    pytest.importorskip("mpi4py")
    Path("script.py").write_text(
        "import os\n"
        "if os.environ['SLURM_PROCID'] == '1':\n"
        "    import mmd_dist, numpy\n"
        "    print(mmd_dist.mmd(numpy.eye(9), numpy.eye(9)).summary['ranks'])\n"
    )
    command = ["srun", f"--mpi={plugin}", "--ntasks=2", sys.executable, "script.py"]
    assert slurm.run(*command, PYTHONPATH=str(BUILD / "src" / "python")) == "1\n"
