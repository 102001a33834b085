"""From the caller's tables to the library's handles."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mmd_dist import _frames, _native
from mmd_dist._errors import InputError

TableLike: TypeAlias = Any
"""A pandas, polars or pyarrow table or column, any other Arrow stream, an array, or a path."""

# In the order of mmd_dist_type.
_ELEMENT_TYPES = ["f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "b1"]


@dataclass
class _KeyedFrame:
    frame: pd.DataFrame
    key: str


def with_key(table: TableLike, key: object) -> TableLike:
    """A frame's index is passed on only if `id` or `windows` names it, as that may take a copy."""
    if key is None or not isinstance(table, pd.DataFrame):
        return table
    return _KeyedFrame(table, _frames.column_name(key))


def is_path(table: TableLike) -> bool:
    return isinstance(table, str | bytes | os.PathLike)


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)


def library_of(table: TableLike) -> str:
    """Tells polars and pyarrow apart without importing them."""
    return type(table).__module__.partition(".")[0]


def column_names(table: TableLike) -> list[Any]:
    """Empty for what is no data frame."""
    if isinstance(table, dict):
        return list(table)
    if type(table).__name__ in ("Table", "RecordBatch") and library_of(table) == "pyarrow":
        return table.column_names
    is_frame = isinstance(table, pd.DataFrame) or (library_of(table), type(table).__name__) == (
        "polars",
        "DataFrame",
    )
    return list(table.columns) if is_frame else []


def index_of(table: TableLike) -> pd.Index | None:
    return table.index if isinstance(table, pd.DataFrame | pd.Series) else None


def _as_pandas(column: Any) -> Any:
    """pandas would take these through NumPy, and lose their types."""
    if library_of(column) == "polars":
        if str(column.dtype).startswith(("Categorical", "Enum")):
            return pd.Categorical(column.to_list())
        return column if column.dtype.is_float() else pd.array(column.to_list(), dtype=object)
    return pd.arrays.ArrowExtensionArray(column) if library_of(column) == "pyarrow" else column


def as_frame(table: TableLike) -> pd.DataFrame:
    if isinstance(table, dict):
        table = {name: _as_pandas(column) for name, column in table.items()}
    return pd.DataFrame(table)


def _as_array(name: str, table: TableLike) -> Any:
    if hasattr(table, "toarray"):
        raise InputError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if library_of(table) == "polars":
        raise InputError(f"{name} is a polars {type(table).__name__}; pass {name}.collect()")
    if isinstance(table, np.ma.MaskedArray) and table.dtype.kind in "biuf":
        return np.ma.filled(table.astype(float), np.nan)
    array = np.asarray(table)
    if array.ndim == 0:
        raise InputError(
            f"{name} must be a data frame, an array or a path, not {type(table).__name__}"
        )
    if array.dtype.kind in "US" and not isinstance(table, np.ndarray):
        return np.array(table, dtype=object)  # so that its numbers and None do not become text
    return array


def _from_array(name: str, array: Any) -> _native.Table:
    if array.dtype == np.float16 and array.ndim == 2:
        return _native.columns_table(_frames.matrix_to_arrow(array))
    if array.dtype.kind in "biuf":
        code = array.dtype.str[1:]
        code = code if code in _ELEMENT_TYPES else "f4" if code == "f2" else "f8"
        values = np.require(array, code, ["C", "A", "E"])
        return _native.array_table(_ELEMENT_TYPES.index(code), values, values.shape)
    if array.ndim > 2:
        raise InputError(f"{name} has {array.ndim} dimensions, so it must hold real numbers")
    return _convert(name, pd.DataFrame(array))


def _convert(name: str, table: TableLike) -> _native.Table:
    first = table[0] if isinstance(table, list | tuple) and table else None
    is_main_table = name in ("train", "test", "data")
    if is_main_table and (isinstance(first, pd.DataFrame) or _is_file(first)):
        raise InputError(f"{name} is a list of tables; join them, or pass their folder or a glob")
    if isinstance(table, dict | pd.Series) or isinstance(first, dict):
        table = as_frame(table)
    if isinstance(table, _KeyedFrame):
        return _native.columns_table(_frames.to_arrow(table.frame, table.key))
    if isinstance(table, pd.DataFrame):
        return _native.columns_table(_frames.to_arrow(table))
    if library_of(table) == "pyarrow" and not hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        table = pa.chunked_array([table]) if isinstance(table, pa.Array) else table
    if hasattr(table, "__arrow_c_stream__"):
        return _native.stream_table(table.__arrow_c_stream__())
    return _from_array(name, _as_array(name, table))


def to_handle(name: str, table: TableLike) -> _native.Table:
    """The handle keeps alive the memory that it borrows."""
    try:
        return _convert(name, table)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be read as a table: {error}") from error
