"""Starts MPI unseen for a lone process, and checks the communicators that mpi4py passes."""

import atexit
import importlib.util
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mmd_dist import _native
from mmd_dist._errors import InputError

_RANK_COUNTS = (b"OMPI_COMM_WORLD_SIZE", b"PMI_SIZE", b"SLURM_STEP_NUM_TASKS")
_OF_LAUNCHERS = (b"OMPI_", b"PMI_", b"PMIX_", b"PRTE_", b"SLURM_", b"ALPS_", b"PALS_", b"FLUX_")

# Open MPI then starts no daemon, probes no network and leaves signals alone.
_ALONE = {
    b"OMPI_MCA_ess_singleton_isolated": b"1",
    b"OMPI_MCA_orte_create_session_dirs": b"0",
    b"OMPI_MCA_pml": b"ob1",
    b"OMPI_MCA_btl": b"self",
    b"OMPI_MCA_opal_signal": b"",
    b"HWLOC_COMPONENTS": b"no_os,stop",
    b"HWLOC_PLUGINS_PATH": b"",
}

# The library takes one call at a time, so threads wait here for their turn.
_turn = threading.RLock()


def _is_one_of_several_ranks() -> bool:
    """A worker process inherits its parent's variables, and so does the shell of srun --pty."""
    if multiprocessing.parent_process() is not None or "SLURM_PTY_PORT" in os.environ:
        return False
    counts = (os.environb.get(name, b"1") for name in _RANK_COUNTS)
    return any(count != b"1" for count in counts)


def _finish(starter: int) -> None:
    if os.getpid() == starter and _turn.acquire(blocking=False):
        _native.finish_mpi()
        _turn.release()


def _start() -> None:
    variables = dict(os.environb)
    # Several ranks start MPI together, so that they can still import mpi4py afterwards.
    if not (_is_one_of_several_ranks() and importlib.util.find_spec("mpi4py")):
        kept = {
            name: value for name, value in variables.items() if not name.startswith(_OF_LAUNCHERS)
        }
        variables = kept | _ALONE
    _native.start_mpi([name + b"=" + value for name, value in variables.items()])
    atexit.register(_finish, os.getpid())


@contextmanager
def library() -> Iterator[None]:
    """Within it, MPI is running and no other thread is in the library."""
    with _turn:
        if not _native.is_mpi_started():
            _start()
        yield


def _first_line(text: str) -> str:
    return text.strip("\0 \n").split("\n")[0]


def check_communicator(comm: Any) -> None:
    """A handle from another MPI library would crash this one."""
    if not hasattr(comm, "py2f"):
        raise InputError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    from mpi4py import MPI

    theirs, ours = _first_line(MPI.Get_library_version()), _first_line(_native.describe_mpi())
    if theirs != ours or MPI.Is_initialized() != _native.is_mpi_started():
        raise InputError(
            f"mpi4py uses another MPI library ({theirs}) than mmd_dist ({ours}); build it with the "
            "same mpicc: pip install --force-reinstall --no-binary mpi4py mpi4py"
        )
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise InputError("comm needs MPI to be running")
    if not isinstance(comm, MPI.Comm) or comm == MPI.COMM_NULL or comm.Is_inter():
        raise InputError("comm must be an intracommunicator, such as MPI.COMM_WORLD")
