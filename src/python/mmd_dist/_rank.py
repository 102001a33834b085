"""One rank of a call with `jobs`. It imports neither NumPy nor pandas, so it starts quickly."""

from __future__ import annotations

import os
import pickle
import select
import socket
import struct
from contextlib import suppress
from typing import Any, NamedTuple

from mmd_dist import _native
from mmd_dist._errors import Error, RunError, Stopped

MOST_TABLES = 16
_LENGTH = struct.Struct("=Q")


class Request(NamedTuple):
    """A run. The tables' files follow it through the socket, in the order of `tables`."""

    command: str
    texts: dict[str, bytes]
    tables: list[str]
    model: bytes | None


def send(channel: socket.socket, message: object) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    channel.sendall(_LENGTH.pack(len(content)), socket.MSG_NOSIGNAL)
    channel.sendall(content, socket.MSG_NOSIGNAL)


def _receive_bytes(channel: socket.socket, size: int) -> bytearray:
    content = bytearray(size)
    rest = memoryview(content)
    while rest:
        count = channel.recv_into(rest)
        if count == 0:
            raise EOFError
        rest = rest[count:]
    return content


def receive(channel: socket.socket) -> Any:
    (size,) = _LENGTH.unpack(_receive_bytes(channel, _LENGTH.size))
    return pickle.loads(_receive_bytes(channel, size))


def _take_options(caller: socket.socket, rank: int, size: int) -> tuple[_native.Options, object]:
    """With what the options borrow."""
    if size != int(os.environ["MMD_DIST_JOBS"]):
        raise RunError("jobs needs the mpirun of the MPI that mmd_dist was built with on the PATH")
    request: Request = receive(caller)
    _, files, _, _ = socket.recv_fds(caller, 1, MOST_TABLES)
    values: dict[str, bytes | _native.Table | _native.Model] = dict(request.texts)
    for name, file in zip(request.tables, files, strict=True):
        values[name] = _native.shared_table_part(file, rank, size)
    if request.model is not None:
        values["model"] = _native.model_from_bytes(request.model)
    options, _ = _native.options_create(request.command)
    for name, value in values.items():
        _native.options_set(options, name, value)
    return options, values


def _run(
    caller: socket.socket, options: _native.Options, comm: int, rank: int, size: int
) -> tuple[Any, ...]:
    hang_up = select.poll()
    hang_up.register(caller, select.POLLIN)

    def on_progress(phase: str, fraction: float) -> None:
        if hang_up.poll(0):
            raise Stopped
        if rank == 0:
            send(caller, ("progress", phase, fraction))

    def on_warning(message: str) -> None:
        if rank == 0:
            send(caller, ("warning", message))

    summary, report, _, width, cells, model, rejection = _native.run(
        options, comm, on_progress, on_warning
    )
    if rank > 0:
        return ("done", rank, size, cells, None)
    content = None if model is None else _native.model_bytes(model)
    return ("done", rank, size, cells, (summary, report, width, content, rejection))


def serve(address: str) -> None:
    """The caller stops a run by hanging up, as it also does by dying."""
    _native.start_mpi([name + b"=" + value for name, value in os.environb.items()])
    comm, rank, size = _native.world()
    with socket.socket(socket.AF_UNIX) as caller:
        try:
            caller.connect("\0" + address)
            options, _borrowed = _take_options(caller, rank, size)
        except (Error, OSError, EOFError, MemoryError) as error:
            # The other ranks may be waiting for this one, so the launcher must end them.
            os.write(2, f"{str(error) or 'out of memory'}\n".encode())
            os._exit(1)
        try:
            outcome = _run(caller, options, comm, rank, size)
        except (Error, ConnectionError) as error:
            outcome = ("error", error)
        with suppress(ConnectionError):
            send(caller, outcome)
    _native.finish_mpi()
