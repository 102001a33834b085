"""A call with `jobs`: ranks in processes of their own, which share the caller's tables."""

from __future__ import annotations

import operator
import os
import selectors
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO, Any

from mmd_dist import _native, _rank
from mmd_dist._errors import InputError, RunError

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
# This very package, and nothing of the working folder.
_START = (
    "import sys; path = sys.path[:]; sys.path[:] = [sys.argv[1], *filter(None, path)]; "
    "import mmd_dist; del sys.path[0]; from mmd_dist._rank import serve; serve(sys.argv[2])"
)
_CREDENTIALS = struct.Struct("iII")
_MOST_JOBS = 1024


def count_of(jobs: Any) -> str:
    """As the launcher takes it."""
    if isinstance(jobs, str) and jobs == "all":
        return jobs
    with suppress(TypeError):
        count = operator.index(jobs)
        if not isinstance(jobs, bool) and (count == -1 or 1 <= count <= _MOST_JOBS):
            return str(count)
    raise InputError(
        f'jobs must be a whole number from 1 to {_MOST_JOBS}, or -1 or "all", not {jobs!r}'
    )


def _memory_file() -> IO[bytes]:
    """It has no name, so no copy of the caller's rows is ever left behind."""
    return open(_native.memory_file(), "r+b", buffering=0)


@contextmanager
def _ranks(jobs: str, address: str, log: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of their own, since Ctrl-C must not kill them before they save a checkpoint."""
    words = [sys.executable, "-c", _START, os.path.dirname(_PACKAGE), address]
    launcher = subprocess.Popen(
        [os.path.join(_PACKAGE, "mmd_dist_launch"), jobs, *words],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
    try:
        yield launcher
    finally:
        try:
            launcher.wait()
        finally:
            launcher.terminate()
            launcher.wait()


def _is_own_user(channel: socket.socket) -> bool:
    """Anyone on the machine can reach a socket that is no file."""
    credentials = channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return _CREDENTIALS.unpack(credentials)[1] == os.geteuid()


def _messages(
    listener: socket.socket,
    launcher: subprocess.Popen[bytes],
    request: _rank.Request,
    files: list[int],
) -> Generator[tuple[Any, ...], None, None]:
    """Gives each rank the request, and yields what the ranks send until all have ended. Closing it
    hangs up on them."""
    with selectors.DefaultSelector() as selector, ExitStack() as channels:
        selector.register(listener, selectors.EVENT_READ)
        while True:
            has_ended = launcher.poll() is not None
            ready = selector.select(0 if has_ended else 0.01)
            if has_ended and not ready:
                return
            for key, _ in ready:
                # A rank that breaks off ends the launcher, whose log then says why.
                try:
                    if key.data is not None:
                        yield _rank.receive(key.data)
                        continue
                    channel = channels.enter_context(listener.accept()[0])
                    # Closing would not hang up if another thread has forked meanwhile.
                    channels.callback(channel.shutdown, socket.SHUT_RDWR)
                    channel.setblocking(True)
                    if _is_own_user(channel):
                        _rank.send(channel, request)
                        socket.send_fds(channel, [b"\0"], files)
                        selector.register(channel, selectors.EVENT_READ, channel)
                except (EOFError, ConnectionError):
                    if key.data is not None:
                        selector.unregister(key.data)


def _failure(log: IO[bytes]) -> RunError:
    log.seek(0)
    lines = dict.fromkeys(log.read().decode(errors="replace").strip().splitlines())
    return RunError("the jobs ended without a result: " + "\n".join(lines))


def run(
    jobs: str,
    request: _rank.Request,
    tables: list[_native.Table],
    on_progress: Callable[[str, float], object],
    on_warning: Callable[[str], object],
) -> tuple[str, str | None, int, int, bytearray | None, bytes | None, str | None]:
    """Returns what `_native.run` would, with all the rows, and a model as its bytes."""
    rows: dict[int, bytearray | None] = {}
    whole, size = None, 0
    with ExitStack() as stack:
        try:
            files = [stack.enter_context(_memory_file()).fileno() for _ in tables]
            for table, file in zip(tables, files, strict=True):
                _native.share_table(table, file)
            log = stack.enter_context(_memory_file())
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind("")
            listener.listen(_MOST_JOBS)
            launcher = stack.enter_context(_ranks(jobs, listener.getsockname()[1:].decode(), log))
        except OSError as error:
            raise RunError(f"cannot start the jobs: {error}") from error
        stack.callback(listener.close)
        messages = stack.enter_context(closing(_messages(listener, launcher, request, files)))
        for kind, *details in messages:
            if kind == "progress":
                on_progress(*details)
            elif kind == "warning":
                on_warning(*details)
            elif kind == "error":
                raise details[0]
            else:
                rank, size, own_rows, of_whole = details
                rows[rank] = own_rows
                whole = of_whole if rank == 0 else whole
        if whole is None or len(rows) < size:
            raise _failure(log)
    summary, report, width, model, rejection = whole
    parts = [rows[rank] or b"" for rank in sorted(rows)]
    cells = None if all(part is None for part in rows.values()) else bytearray().join(parts)
    return summary, report, 0, width, cells, model, rejection
