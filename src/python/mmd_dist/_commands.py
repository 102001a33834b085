"""The program's commands as functions."""

import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from mmd_dist import _call, _tables
from mmd_dist._call import Progress
from mmd_dist._errors import InputError, VerdictError
from mmd_dist._masks import MaskResult
from mmd_dist._model import Model
from mmd_dist._results import KmmResult, MonitorResult, Result
from mmd_dist._tables import TableLike

Function = TypeVar("Function", bound=Callable[..., Any])
AnyResult = TypeVar("AnyResult", bound=Result)

_SHARED_HELP = """
    Args:
        jobs: How many of this machine's cores to use; -1 or "all" for all. The default is 1.
        comm: A communicator of mpi4py. Every rank then makes the same call, with its own rows or
            with the same paths, and gets the results for its own rows.
        progress: False for none, or a function of the phase and the share of it that is done.
"""


def _with_option_help(function: Function) -> Function:
    """Completes a docstring from the library's table of the command's options."""
    lines = [
        textwrap.fill(
            f"{name.replace('-', '_')} ({option['value'] or 'bool'}): {option['help']}",
            width=100,
            initial_indent=" " * 8,
            subsequent_indent=" " * 12,
        )
        for name, option in _call.Options(function.__name__).described.items()
    ]
    function.__doc__ = (function.__doc__ or "") + _SHARED_HELP + "\n".join(lines)
    return function


def _accepted(outcome: _call.Outcome, result: AnyResult) -> AnyResult:
    if outcome.rejection is None:
        return result
    error = VerdictError(outcome.rejection)
    error.result = result
    raise error


@_with_option_help
def kmm(
    train: TableLike = None,
    test: TableLike = None,
    *,
    comm: Any = None,
    progress: Progress = True,
    **options: Any,
) -> KmmResult:
    """Weighs the training rows so that they resemble the test rows.

    Every keyword that names a file to read also takes a table or an array. A poor verdict raises
    VerdictError, as in `train` and `mask`, unless `fail_on="never"`.
    """
    outcome = _call.run("kmm", {"train": train, "test": test, **options}, comm, progress)
    index = _tables.index_of(options.get("data") if train is None else train)
    return _accepted(outcome, KmmResult(outcome, index))


@_with_option_help
def mmd(
    train: TableLike,
    test: TableLike,
    *,
    comm: Any = None,
    progress: Progress = True,
    **options: Any,
) -> Result:
    """Measures the shift between two tables, and with `permutations` tests whether there is one.

    The figures are in the result's `summary`.
    """
    outcome = _call.run("mmd", {"train": train, "test": test, **options}, comm, progress)
    return _accepted(outcome, Result(outcome.summary, outcome.report))


@_with_option_help
def train(
    train: TableLike,
    test: TableLike,
    *,
    comm: Any = None,
    progress: Progress = True,
    **options: Any,
) -> Model:
    """Trains a model that holds up on the test table, whose labels it never learns from.

    `target` is a column's name or an array of labels. Write `lambda` as `lambda_`.
    The summary's `method` and `why` say what the default method chose.
    """
    outcome = _call.run("train", {"train": train, "test": test, **options}, comm, progress)
    return _accepted(outcome, Model(outcome.model, outcome.summary, outcome.report))


@_with_option_help
def mask(
    train: TableLike,
    test: TableLike,
    *,
    comm: Any = None,
    progress: Progress = True,
    **options: Any,
) -> MaskResult:
    """Makes copies of the training table with cells missing as in the test table.

    They are in the result's `table`, or with `out` in that file alone.
    """
    outcome = _call.run("mask", {"train": train, "test": test, **options}, comm, progress)
    return _accepted(outcome, MaskResult(outcome, train))


@_with_option_help
def monitor(
    train: TableLike,
    test: TableLike,
    *,
    comm: Any = None,
    progress: Progress = True,
    **options: Any,
) -> MonitorResult:
    """Holds each window of the test table against the reference `train`.

    With `target` and `score`, it also forecasts the model's metrics in each window.
    """
    for keyword in ("target", "score", "windows"):
        value = options.get(keyword)
        if (
            hasattr(value, "dtype")
            and hasattr(value, "__len__")
            and not isinstance(value, str | pd.Index)
        ):
            raise InputError(f"{keyword} takes a column's name; add its values to both tables")
    outcome = _call.run("monitor", {"train": train, "test": test, **options}, comm, progress)
    return _accepted(outcome, MonitorResult(outcome.summary, outcome.report))
