"""Private mounts, processes and a network, which all vanish with the test."""

import os
import shutil
import subprocess

import processes
import pytest
from harness import ONE_NODE
from jobs import PATIENCE

UNSHARE = ["unshare", "--mount", "--net", "--uts", "--pid", "--fork", "--mount-proc"]


def require(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")


def wait_until(condition):
    processes.wait_until(condition, PATIENCE, pause=0.2)


class Sandbox:
    def __init__(self):
        require("unshare", "nsenter", "ip")
        if os.geteuid() != 0 or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("needs root, with the right to make namespaces")
        # The kernel ends every process inside when this one sees the end of its input.
        self.holder = subprocess.Popen(
            [*UNSHARE, "bash", "-c", "echo; read"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.holder.stdout.readline()
        self.environment = os.environ | ONE_NODE
        self.daemons = []
        # Process ids repeat between sandboxes, and Open MPI names its files after them.
        self.shell("ip link set lo up; mount -t tmpfs none /run; mount -t tmpfs none /dev/shm")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()
        for daemon in self.daemons:
            daemon.wait()

    def prefix(self):
        spaces = f"/proc/{self.holder.pid}/ns"
        entry = [f"--mount={spaces}/mnt", f"--net={spaces}/net", f"--uts={spaces}/uts"]
        entry.append(f"--pid={spaces}/pid_for_children")
        return ["nsenter", *entry, "env", "-C", os.getcwd(), "OMPI_MCA_orte_tmpdir_base=/dev/shm"]

    def view(self, path):
        """The name by which the test reaches a file on the sandbox's own mounts."""
        return f"/proc/{self.holder.pid}/root{os.path.abspath(path)}"

    def run(self, *words, **variables):
        process = subprocess.run(
            [*self.prefix(), *map(str, words)],
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def shell(self, script):
        return self.run("bash", "-ec", script)

    def start(self, log, *words):
        with open(log, "w") as output:
            command = [*self.prefix(), *map(str, words)]
            self.daemons.append(
                subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)
            )
