"""A job's processes, as /proc shows them."""

import os
import time
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (task / "children").read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)


def network_sockets(pid):
    """The lines of the kernel's tables for the process's TCP and UDP sockets."""
    links = set()
    for file in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            links.add(os.readlink(file))
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6")]
    lines = [line for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    return [line for line in lines if f"socket:[{line.split()[9]}]" in links]
