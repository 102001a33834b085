"""What the program asks of Open MPI when nothing has launched it."""

import os
import re
import subprocess

import pytest
from harness import ONE_NODE, command_line


def settings_in_force(ranks=1, **variables):
    """Open MPI lists the parameters that came from the environment."""
    untuned = {name: value for name, value in os.environ.items() if "OMPI_MCA" not in name}
    needed = {name: value for name, value in ONE_NODE.items() if "ROOT" in name or "rmaps" in name}
    process = subprocess.run(
        command_line("--version", ranks=ranks),
        env=untuned | needed | {"OMPI_MCA_mpi_show_mca_params": "enviro"} | variables,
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


def test_the_users_own_settings_win():
    assert settings_in_force(OMPI_MCA_btl="self,tcp")["btl"] == "self,tcp"


def test_a_launched_job_is_left_alone():
    assert not settings_in_force(ranks=2).keys() & {"pml", "btl", "ess_singleton_isolated"}
