"""Trained models, and their files."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mmd_dist import _call, _mpi, _native, _tables
from mmd_dist._call import Progress
from mmd_dist._errors import InputError, RunError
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
    """A model from `train`, or a model of weights from `kmm(save_model=...)`. It can be pickled.

    The summary and the report are those of training; a loaded model has neither.
    """

    def __init__(
        self, source: _native.Model | bytes | None, summary: dict[str, Any], report: str | None
    ) -> None:
        super().__init__(summary, report)
        self._source = source

    def _trained(self) -> _native.Model:
        source = self._source
        if source is None:
            raise InputError("this was a dry run, so there is no model")
        if isinstance(source, bytes):
            with _mpi.library():
                source = self._source = _native.model_from_bytes(source)
        return source

    def _target(self) -> dict[str, Any]:
        text = "null" if self._source is None else _native.model_target(self._trained())
        return json.loads(text) or {}

    @property
    def target(self) -> str | None:
        """The name of the column that it predicts, or None for a model of weights."""
        return self._target().get("name")

    @property
    def classes(self) -> Any:
        """The classes, in the order of `predict_proba`, or None for numbers."""
        names = self._target().get("classes")
        return None if names is None else _typed_classes(names)

    def _run(
        self, data: TableLike, comm: Any, progress: Progress, options: dict[str, Any]
    ) -> _call.Outcome:
        return _call.run("predict", {"data": data, **options}, comm, progress, self._trained())

    def predict(
        self, data: TableLike, *, comm: Any = None, progress: Progress = True, **options: Any
    ) -> Any:
        """Each row's predicted value, likeliest class or weight; a left-out row has no class.

        The result is a Series with the index of a pandas table, and otherwise an array.
        Other keywords are the flags of `mmd_dist predict`.
        """
        rows = self._run(data, comm, progress, options).rows(float)
        values, classes = rows[:, 0], self.classes
        if classes is not None:
            is_left_out, values = np.isnan(values), classes[rows.argmax(axis=1)]
            if is_left_out.any():
                values = np.where(is_left_out, np.array(None), values)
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
        source = self._source
        content = source if isinstance(source, bytes) else _native.model_bytes(self._trained())
        return _unpickle, (content, self.summary, self.report)

    def _facts(self) -> list[str]:
        return [f"predicts {self.target or 'weights'}", *super()._facts()] if self._source else []


def _unpickle(content: bytes, summary: dict[str, Any], report: str | None) -> Model:
    """A process that cannot read the model says so at its first use. An exception here would end a
    worker of multiprocessing, whose pool would then wait for ever."""
    model = Model(content, summary, report)
    with suppress(RunError):
        model._trained()
    return model


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a model that `Model.save`, `mmd_dist train` or `kmm --save-model` wrote."""
    with _mpi.library():
        return Model(_native.load_model(_file_name(path)), {}, None)
