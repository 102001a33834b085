"""Trained models, and their files."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np
import pandas as pd

from mmd_dist import _call, _mpi, _native, _tables
from mmd_dist._call import Progress
from mmd_dist._errors import InputError
from mmd_dist._results import Result, with_index
from mmd_dist._tables import TableLike


def _typed_classes(names: list[str]) -> Any:
    """A model holds its classes as text. They become booleans or numbers if that loses nothing."""
    if {name.lower() for name in names} == {"false", "true"}:
        return np.array([name.lower() == "true" for name in names])
    for parse in (int, float):
        try:
            values = [parse(name) for name in names]
        except ValueError:
            continue
        if [str(value).removesuffix(".0") for value in values] == names:
            return np.array(values)
    return np.array(names, dtype=object)


def _file_name(path: str | os.PathLike[str]) -> bytes:
    return os.fsencode(os.path.expanduser(path))


class Model(Result):
    """A network from `train`, or a model of weights from `kmm(save_model=...)`. It can be pickled.

    The summary and the report are those of training; a loaded model has neither.

    Attributes:
        target: The name of the column that it predicts, or None for a model of weights.
        classes: The classes, in the order of `predict_proba`, or None for numbers.
    """

    def __init__(
        self, handle: _native.Model | None, summary: dict[str, Any], report: str | None
    ) -> None:
        super().__init__(summary, report)
        self._handle = handle
        target = (None if handle is None else json.loads(_native.model_target(handle))) or {}
        self.target: str | None = target.get("name")
        self.classes: Any = _typed_classes(target["classes"]) if "classes" in target else None

    def _trained(self) -> _native.Model:
        if self._handle is None:
            raise InputError("this was a dry run, so there is no model")
        return self._handle

    def _run(
        self, data: TableLike, comm: Any, progress: Progress, options: dict[str, Any]
    ) -> _call.Outcome:
        return _call.run("predict", {"data": data, **options}, comm, progress, self._trained())

    def predict(
        self, data: TableLike, *, comm: Any = None, progress: Progress = True, **options: Any
    ) -> Any:
        """Each row's predicted value, likeliest class or weight.

        The result is a Series with the index of a pandas table, and otherwise an array.
        Other keywords are the flags of `mmd_dist predict`.
        """
        rows = self._run(data, comm, progress, options).rows(float)
        values = rows[:, 0] if self.classes is None else self.classes[rows.argmax(axis=1)]
        return with_index(values, _tables.index_of(data), "prediction" if self.target else "weight")

    def predict_proba(
        self, data: TableLike, *, comm: Any = None, progress: Progress = True, **options: Any
    ) -> Any:
        """Each class's probability: a data frame for a pandas table, and otherwise an array."""
        if self.classes is None:
            raise InputError("the model predicts numbers, so it has no probabilities; use predict")
        rows, index = self._run(data, comm, progress, options).rows(float), _tables.index_of(data)
        return rows if index is None else pd.DataFrame(rows, index=index, columns=self.classes)

    def evaluate(
        self, data: TableLike, *, comm: Any = None, progress: Progress = True, **options: Any
    ) -> dict[str, float]:
        """The metrics on the labels in the target column, or on those in `target`."""
        summary = self._run(data, comm, progress, {"target": self.target, **options}).summary
        if "metrics" not in summary:
            raise InputError("there are no labels to score the model on")
        return summary["metrics"]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `load` and `mmd_dist predict` read. Call it on one rank."""
        with _mpi.library():
            _native.save_model(self._trained(), _file_name(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_native.model_bytes(self._trained()), self.summary, self.report)

    def _facts(self) -> list[str]:
        return [f"predicts {self.target or 'weights'}", *super()._facts()] if self._handle else []


def _unpickle(content: bytes, summary: dict[str, Any], report: str | None) -> Model:
    with _mpi.library():
        return Model(_native.model_from_bytes(content), summary, report)


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a model that `Model.save`, `mmd_dist train` or `kmm --save-model` wrote."""
    with _mpi.library():
        return Model(_native.load_model(_file_name(path)), {}, None)
