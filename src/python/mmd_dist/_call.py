"""One run of one command. The library describes its options, so none is listed here."""

from __future__ import annotations

import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mmd_dist import _frames, _jobs, _labels, _mpi, _native, _rank, _tables
from mmd_dist._errors import InputError, ShiftWarning
from mmd_dist._progress import ProgressLine

Progress: TypeAlias = bool | Callable[[str, float], object]
_TIME_UNIT = "(?i):(hour|day|week|month|year)$"


@dataclass
class Outcome:
    """What the library gives back. `cells` are this rank's rows, each of `width` values."""

    summary: dict[str, Any]
    report: str | None
    first_row: int
    width: int
    cells: bytearray | None
    model: _native.Model | bytes | None
    rejection: str | None

    def rows(self, dtype: type) -> Any:
        return (
            None if self.cells is None else np.frombuffer(self.cells, dtype).reshape(-1, self.width)
        )


def _flag(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def _list_text(values: object) -> str:
    if _tables.is_path(values) or not isinstance(values, Iterable):
        return _text(values)
    return ",".join(_frames.column_name(value).replace(",", "\\,") for value in values)


def _table_of(keyword: str, keywords: dict[str, Any]) -> tuple[str, Any]:
    """The table whose rows or columns a keyword goes with, and its name."""
    side = "test" if keyword.startswith("test") else "train" if "train" in keywords else "data"
    return side, keywords.get(side)


def _is_label(value: object, table: Any) -> bool:
    """Whether a tuple or a boolean, which could also be a list or a flag, is a column's label."""
    return (
        isinstance(value, tuple | bool | np.bool_)
        and isinstance(table, pd.DataFrame)
        and repr(value) in map(repr, table.columns)
    )


def _beside_table(keyword: str, column: Any, keywords: dict[str, Any], takes_name: bool) -> Any:
    """A Series that goes with a table's rows. If it is a column of that table, its name stands for
    it, so that it is not also a feature."""
    side, table = _table_of(keyword, keywords)
    names = _tables.column_names(table)
    is_alike = _tables.library_of(table) == _tables.library_of(column)
    if (
        takes_name
        and is_alike
        and names.count(column.name) == 1
        and table[column.name].equals(column)
    ):
        return _frames.column_name(column.name)
    # Rows are matched by position, which a pandas user does not expect of a reordered column.
    index, own = _tables.index_of(table), _tables.index_of(column)
    if (
        index is not None
        and own is not None
        and len(index) == len(own)
        and not index.equals(own)
        and index.isin(own).all()
    ):
        raise InputError(
            f"{keyword} has the index of {side} in another order; pass "
            f"{keyword}.reindex({side}.index), or {keyword}.to_numpy() to match by position"
        )
    return column


class Options:
    """A command's options, and the tables and model that they borrow."""

    def __init__(self, command: str) -> None:
        self.handle, description = _native.options_create(command)
        self.described: dict[str, dict[str, str]] = json.loads(description)
        self.texts: dict[str, bytes] = {}
        self.tables: dict[str, _native.Table] = {}
        self.model: _native.Model | None = None

    def takes_column(self, keyword: str) -> bool:
        return "COLUMN" in (self.described.get(_flag(keyword), {}).get("value") or "")

    def kind_of(self, keyword: str) -> str | None:
        return self.described.get(_flag(keyword), {}).get("kind")

    def set(self, keyword: str, value: Any) -> None:
        name = _flag(keyword)
        kind = self.kind_of(keyword)
        names_column = pd.api.types.is_scalar(value) and self.takes_column(keyword)
        if kind == "input" and not _tables.is_path(value) and not names_column:
            self.tables[name] = _tables.to_handle(keyword, value)
            _native.options_set(self.handle, name, self.tables[name])
            return
        if kind == "value" and pd.api.types.is_list_like(value):
            values = list(value)
            if len(values) != 1:
                raise InputError(f"{keyword} takes one value, not {len(values)}")
            value = _frames.column_name(values[0])
        text = _list_text(value) if kind == "list" else _text(value)
        if kind in ("input", "output") and text.startswith("~/"):
            text = os.path.expanduser(text)
        if "\0" in text:
            raise InputError(f"{keyword} holds a null character")
        if text or kind != "list":
            self.texts[name] = os.fsencode(text)
            _native.options_set(self.handle, name, self.texts[name])


def _make_options(command: str, keywords: dict[str, Any], model: _native.Model | None) -> Options:
    options = Options(command)
    if model is not None:
        options.model = model
        _native.options_set(options.handle, "model", model)
    if "keep-report" in options.described:
        options.set("keep_report", True)
    for keyword, value in keywords.items():
        kind, (_, table) = options.kind_of(keyword), _table_of(keyword, keywords)
        is_series = isinstance(value, pd.Series) or type(value).__name__ == "Series"
        if is_series and keyword not in ("train", "test", "data"):
            takes_name = kind == "list" or options.takes_column(keyword)
            value = _beside_table(keyword, value, keywords, takes_name)
        if kind != "flag" and _is_label(value, table):
            value = _frames.column_name(value)
        if kind == "list" and isinstance(value, str) and value in _tables.column_names(table):
            value = [value]  # whole, even if it has a comma
        if keyword == "target" and command in ("kmm", "mmd") and not pd.api.types.is_scalar(value):
            raise InputError(
                f"{command} needs no labels; its target only names a column that is no feature"
            )
        if keyword == "target" and command == "train":
            _labels.refuse_leak(value, keywords)
        if keyword in ("train", "data"):
            value = _tables.with_key(value, keywords.get("id"))
        if keyword in ("train", "test") and isinstance(keywords.get("windows"), str):
            value = _tables.with_key(value, re.sub(_TIME_UNIT, "", keywords["windows"]))
        options.set(keyword, value)
    return options


def _prepare(
    command: str, keywords: dict[str, Any], model: _native.Model | None, comm: Any
) -> Options:
    """A rank that cannot start tells the others, which would wait for it for ever."""
    try:
        options = _make_options(command, keywords, model)
    except BaseException as error:
        if comm is not None:
            comm.allgather(f"rank {comm.rank}: {error}")
        raise
    for failure in [] if comm is None else comm.allgather(None):
        if failure is not None:
            raise InputError(failure)
    return options


def warn(message: str) -> None:
    """The warning points at the caller's line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ShiftWarning, stacklevel=level)


def _run_here(
    command: str, keywords: dict[str, Any], model: _native.Model | None, comm: Any, *callbacks: Any
) -> tuple[Any, ...]:
    with _mpi.library(comm):
        options = _prepare(command, keywords, model, comm)
        return _native.run(options.handle, None if comm is None else comm.py2f(), *callbacks)


def _run_jobs(jobs: str, command: str, options: Options, *callbacks: Any) -> tuple[Any, ...]:
    model = None if options.model is None else _native.model_bytes(options.model)
    request = _rank.Request(command, options.texts, list(options.tables), model)
    return _jobs.run(jobs, request, list(options.tables.values()), *callbacks)


def run(
    command: str,
    keywords: dict[str, Any],
    comm: Any,
    progress: Progress,
    model: _native.Model | None = None,
) -> Outcome:
    """With a communicator, only its first rank shows progress and warnings."""
    keywords = {name: value for name, value in keywords.items() if value is not None}
    jobs = _jobs.count_of(keywords.pop("jobs", 1))
    if comm is not None and jobs != "1":
        raise InputError("jobs starts ranks of its own, so it cannot go with comm")
    if comm is not None:
        _mpi.check_communicator(comm)
    speaks = comm is None or comm.rank == 0
    is_quiet = keywords.pop("quiet", False) or not progress or not speaks
    line = ProgressLine()

    def on_progress(phase: str, fraction: float) -> None:
        if callable(progress):
            progress(phase, fraction)
        elif not is_quiet:
            line(phase, fraction)

    def on_warning(message: str) -> None:
        if speaks:
            line.clear()
            warn(message)

    try:
        summary, *rest = (
            _run_here(command, keywords, model, comm, on_progress, on_warning)
            if jobs == "1"
            else _run_jobs(
                jobs, command, _make_options(command, keywords, model), on_progress, on_warning
            )
        )
    finally:
        line.clear()
    return Outcome(json.loads(summary), *rest)
