"""Lays a pandas frame out as Arrow arrays, without pyarrow, and copying as little as it can."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class ArrowColumn(NamedTuple):
    """An array of the Arrow C data interface. Its first buffer says which cells are present."""

    name: bytes
    format: bytes
    length: int
    buffers: tuple[Any, ...]
    dictionary: Any = None
    children: tuple[Any, ...] = ()


_NUMBER_FORMATS = {
    "i1": b"c", "i2": b"s", "i4": b"i", "i8": b"l",
    "u1": b"C", "u2": b"S", "u4": b"I", "u8": b"L",
    "f2": b"e", "f4": b"f", "f8": b"g",
}  # fmt: skip
_TIME_UNITS = {"s": b"s", "ms": b"m", "us": b"u", "ns": b"n"}
_NUMBERS = {"floating", "mixed-integer-float", "decimal", "empty"}
_MOMENTS = {"datetime", "datetime64"}


def column_name(label: object) -> str:
    """The levels of a column's name are joined by underscores."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(str(part) for part in parts if part != "")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _bits(flags: Any) -> Any:
    return np.packbits(flags, bitorder="little")


def _fixed(arrow_format: bytes, values: Any, is_missing: Any = None) -> ArrowColumn:
    present = None if is_missing is None or not is_missing.any() else _bits(~is_missing)
    stored = _bits(values) if arrow_format == b"b" else np.ascontiguousarray(values)
    return ArrowColumn(b"", arrow_format, len(values), (present, stored))


def _numbers(values: Any, is_missing: Any = None) -> ArrowColumn:
    if values.dtype.kind == "b":
        return _fixed(b"b", values, is_missing)
    code = values.dtype.str[1:] if values.dtype.str[1:] in _NUMBER_FORMATS else "f8"
    return _fixed(_NUMBER_FORMATS[code], values.astype(code, copy=False), is_missing)


def _times(values: Any) -> ArrowColumn:
    unit = _TIME_UNITS[np.datetime_data(values.dtype)[0]]
    arrow_format = b"ts" + unit + b":" if values.dtype.kind == "M" else b"tD" + unit
    return _fixed(arrow_format, values.view(np.int64), np.isnat(values))


def _coded(codes: Any, labels: ArrowColumn) -> ArrowColumn:
    return _numbers(codes, codes < 0)._replace(dictionary=labels)


def _texts(labels: Any) -> ArrowColumn:
    encoded = [label if isinstance(label, bytes) else _encode(str(label)) for label in labels]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return ArrowColumn(b"", b"U", len(encoded), (None, offsets, b"".join(encoded)))


def _nested(length: int) -> ArrowColumn:
    """The library refuses such a column by name, if it is used."""
    return ArrowColumn(b"", b"+s", length, (None,))


def _objects(column: pd.Series) -> ArrowColumn:
    """Anything but numbers, booleans and moments is read as its text, as in a CSV file."""
    is_missing = column.isna().to_numpy()
    present = column[~is_missing].to_numpy(dtype=object)
    kind = pd.api.types.infer_dtype(present)
    if kind in _NUMBERS or kind == "boolean":
        values = np.zeros(len(column), bool if kind == "boolean" else float)
        values[~is_missing] = present
        return _numbers(values, is_missing)
    if kind in _MOMENTS:
        moments = pd.to_datetime(column, utc=True, errors="coerce")
        if moments.isna().sum() == is_missing.sum():
            return _column(moments)
    if kind == "mixed" and not all(map(pd.api.types.is_hashable, present)):
        return _nested(len(column))
    codes = np.full(len(column), -1, np.int64)
    codes[~is_missing], labels = pd.factorize(present)
    return _coded(codes, _texts(labels))


def _column(column: pd.Series) -> ArrowColumn:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = _column(pd.Series(dtype.categories))
        if labels.dictionary is not None:
            labels = _texts(dtype.categories)
        return _coded(column.cat.codes.to_numpy(), labels)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _times(column.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        return _times(column.dt.to_timestamp().to_numpy())
    if isinstance(dtype, pd.SparseDtype):
        return _column(column.sparse.to_dense())
    if isinstance(dtype, pd.StringDtype):
        codes, texts = pd.factorize(column)
        return _coded(codes, _texts(texts))
    if dtype.kind == "c":
        return _nested(len(column))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufMm":
        return (_times if dtype.kind in "Mm" else _numbers)(column.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        zero = dtype.numpy_dtype.type(0).item()
        values = column.to_numpy(dtype.numpy_dtype, na_value=zero)
        return _numbers(values, column.isna().to_numpy())
    return _objects(column.astype(object))


def to_arrow(frame: pd.DataFrame) -> ArrowColumn:
    """The frame's columns, and not its index, as one struct array."""
    columns = tuple(
        _column(column)._replace(name=_encode(column_name(label)).replace(b"\0", b" "))
        for label, column in frame.items()
    )
    return ArrowColumn(b"", b"+s", len(frame), (None,), children=columns)
