"""Starts MPI unseen for a lone process, and checks the communicators that mpi4py passes."""

import atexit
import importlib
import multiprocessing
import os
import random
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mmd_dist import _native
from mmd_dist._errors import InputError

_RANK_COUNTS = (b"OMPI_COMM_WORLD_SIZE", b"PMI_SIZE", b"SLURM_STEP_NUM_TASKS")
# Set by launchers that can join their tasks into one job. A plain srun often cannot.
_OF_MPI_LAUNCHERS = (b"PMIX_RANK", b"MPI_LOCALNRANKS")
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


def _renew_turn() -> None:
    """A forked child lacks the thread that held it. If that was at work, the library says so."""
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_renew_turn)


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


class _LateImportGuard:
    """MPI starts only once, so mpi4py would now tell every task that it is rank 0 of 1."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name == "mpi4py.MPI":
            raise ImportError(
                "a call of mmd_dist has started MPI for this task alone; put "
                "`from mpi4py import MPI` before the first call"
            )


def _caller_imports_mpi4py() -> bool:
    names = (name for frame, _ in traceback.walk_stack(None) for name in frame.f_code.co_names)
    return any(name in ("mpi4py", "mpi4py.MPI") for name in names)


def _start() -> None:
    """Alone, since the other tasks may never call, unless the script will join them anyway."""
    if _is_one_of_several_ranks() and not _native.has_bundled_mpi():
        if any(name in os.environb for name in _OF_MPI_LAUNCHERS) and _caller_imports_mpi4py():
            with suppress(ImportError):
                importlib.import_module("mpi4py.MPI")
            if _native.is_mpi_started():
                return
        sys.meta_path.insert(0, _LateImportGuard)
    kept = {
        name: value for name, value in os.environb.items() if not name.startswith(_OF_LAUNCHERS)
    }
    _native.start_mpi([name + b"=" + value for name, value in (kept | _ALONE).items()])
    atexit.register(_finish, os.getpid())


def _take_turn_together(turn: Any, comm: Any) -> None:
    """Ranks that admitted different threads would wait for each other for ever."""
    while True:
        has_turn = turn.acquire(timeout=0.05)
        is_agreed = False
        try:
            is_agreed = all(comm.allgather(has_turn))
        finally:
            if has_turn and not is_agreed:
                turn.release()
        if is_agreed:
            return
        time.sleep(random.SystemRandom().uniform(0, 0.2))


@contextmanager
def library(comm: Any = None) -> Iterator[None]:
    """Within it, MPI is running and no other thread is in the library."""
    turn, api = _turn, sys.modules.get("mpi4py.MPI")
    if comm is not None and api is not None and api.Query_thread() == api.THREAD_MULTIPLE:
        _take_turn_together(turn, comm)
    else:
        turn.acquire()
    try:
        if not _native.is_mpi_started():
            _start()
        yield
    finally:
        turn.release()


def _first_line(text: str) -> str:
    return text.strip("\0 \n").split("\n")[0]


def check_communicator(comm: Any) -> None:
    """A handle from another MPI library would crash this one."""
    if not hasattr(comm, "py2f"):
        raise InputError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    if _native.has_bundled_mpi():
        raise InputError(
            "this mmd_dist is from the wheel, whose own MPI cannot join mpi4py's; use jobs=N on "
            "one machine, or for comm install mmd_dist from source"
        )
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
