"""Lays a pandas frame out as Arrow arrays, without pyarrow, and copying as little as it can."""

import datetime
import decimal
import json
import struct
import uuid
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
    metadata: bytes | None = None
    capsules: tuple[Any, Any] | None = None  # of pyarrow's own array, which is used instead


_NUMBER_FORMATS = {
    "i1": b"c", "i2": b"s", "i4": b"i", "i8": b"l",
    "u1": b"C", "u2": b"S", "u4": b"I", "u8": b"L",
    "f2": b"e", "f4": b"f", "f8": b"g",
}  # fmt: skip
_TIME_UNITS = {"s": b"s", "ms": b"m", "us": b"u", "ns": b"n"}
_NUMBERS = {"floating", "mixed-integer-float", "empty"}
_MOMENTS = {"datetime", "datetime64"}
_CATEGORY_KEY = "mmd_dist:category"
_DECIMAL_DIGITS = 38


def column_name(label: object) -> str:
    """The levels of a column's name are joined by underscores."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(str(part) for part in parts if part != "")


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _metadata(entries: dict[str, str]) -> bytes:
    texts = [text.encode() for entry in entries.items() for text in entry]
    counted = (struct.pack("=i", len(text)) + text for text in texts)
    return struct.pack("=i", len(entries)) + b"".join(counted)


def _extension(column: ArrowColumn, name: str, details: str = "") -> ArrowColumn:
    entries = {"ARROW:extension:name": name, "ARROW:extension:metadata": details}
    return column._replace(metadata=_metadata(entries))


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


def _times(values: Any, zone: str = "") -> ArrowColumn:
    unit = _TIME_UNITS[np.datetime_data(values.dtype)[0]]
    arrow_format = b"ts%b:%b" % (unit, zone.encode()) if values.dtype.kind == "M" else b"tD" + unit
    return _fixed(arrow_format, values.view(np.int64), np.isnat(values))


def _zone_name(zone: Any) -> str:
    """That of the time zone database, or a fixed offset. Any other zone gives way to UTC."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone.utcoffset(None)
    if name or not offset:
        return name or "UTC"
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"


def _periods(periods: Any) -> ArrowColumn:
    ordinals = _numbers(periods.asi8, periods.isna())
    return _extension(ordinals, "pandas.period", json.dumps({"freq": periods.freqstr}))


def _coded(codes: Any, labels: ArrowColumn, is_category: bool = False) -> ArrowColumn:
    metadata = None if is_category else _metadata({_CATEGORY_KEY: "no"})
    return _numbers(codes, codes < 0)._replace(dictionary=labels, metadata=metadata)


def _texts(labels: Any, arrow_format: bytes = b"U") -> ArrowColumn:
    encoded = [label if isinstance(label, bytes) else _encode(str(label)) for label in labels]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return ArrowColumn(b"", arrow_format, len(encoded), (None, offsets, b"".join(encoded)))


def _factorized(values: Any) -> tuple[Any, Any]:
    """Of present objects. pandas compares texts only up to a null or a lone surrogate."""
    codes, labels = pd.factorize(values)
    if (labels[codes] == values).all():
        return codes, labels
    places: dict[object, int] = {}
    return np.array([places.setdefault(value, len(places)) for value in values]), list(places)


def _nested(length: int) -> ArrowColumn:
    """The library refuses such a column by name, if it is used."""
    return ArrowColumn(b"", b"+s", length, (None,))


def _spread(present: Any, is_missing: Any, dtype: Any) -> Any:
    values = np.zeros(len(is_missing), dtype)
    values[~is_missing] = present
    return values


def _integers(present: Any, is_missing: Any) -> ArrowColumn | None:
    low, high = int(min(present)), int(max(present))
    for dtype in np.int64, np.uint64:
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return _numbers(_spread(present, is_missing, dtype), is_missing)
    return None


def _decimals(present: Any, is_missing: Any) -> ArrowColumn:
    if all(value.is_finite() for value in present):
        places = max(0, *(-value.as_tuple().exponent for value in present))
        digits = places + max(1, *(value.adjusted() + 1 for value in present))
        if digits <= _DECIMAL_DIGITS:
            exact = decimal.Context(prec=_DECIMAL_DIGITS)
            units = [int(value.scaleb(places, exact)) for value in present]
            cells = [unit.to_bytes(16, "little", signed=True) for unit in units]
            return _fixed(
                b"d:%d,%d" % (digits, places), _spread(cells, is_missing, "S16"), is_missing
            )
    return _numbers(_spread(present, is_missing, float), is_missing)


def _moments(column: pd.Series, present: Any) -> ArrowColumn | None:
    zones = {getattr(moment, "tzinfo", None) for moment in present}
    if zones == {None} and all(type(moment) is datetime.datetime for moment in present):
        return _times(column.where(column.notna(), None).to_numpy().astype("M8[us]"))
    moments = pd.to_datetime(column, utc=True, errors="coerce")
    if moments.notna().sum() < len(present):
        return None
    return _column(moments.dt.tz_convert(zones.pop()) if len(zones) == 1 else moments)


def _typed_objects(
    kind: str, column: pd.Series, present: Any, is_missing: Any
) -> ArrowColumn | None:
    """None unless one Arrow type holds them all."""
    if kind in _NUMBERS or kind == "boolean":
        values = _spread(present, is_missing, bool if kind == "boolean" else float)
        return _numbers(values, is_missing)
    if kind == "integer":
        return _integers(present, is_missing)
    if kind == "decimal":
        return _decimals(present, is_missing)
    if kind in _MOMENTS:
        return _moments(column, present)
    if kind in ("timedelta", "timedelta64"):
        return _column(pd.to_timedelta(column))
    if kind == "period":
        if len({period.freqstr for period in present}) == 1:
            return _periods(pd.PeriodIndex(column).array)
        return _column(column.map(lambda period: period.start_time, na_action="ignore"))
    if kind == "date" and not any(isinstance(day, datetime.datetime) for day in present):
        days = present.astype("M8[D]").view(np.int64)
        return _fixed(b"tdD", _spread(days, is_missing, np.int32), is_missing)
    if kind == "time" and not any(time.tzinfo for time in present):
        ticks = [
            ((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond for t in present
        ]
        return _fixed(b"ttu", _spread(ticks, is_missing, np.int64), is_missing)
    if kind == "mixed" and all(isinstance(value, uuid.UUID) for value in present):
        cells = _spread([value.bytes for value in present], is_missing, "S16")
        return _extension(_fixed(b"w:16", cells, is_missing), "arrow.uuid")
    return None


def _coded_objects(present: Any, is_missing: Any, arrow_format: bytes) -> ArrowColumn:
    codes = np.full(len(is_missing), -1, np.int64)
    codes[~is_missing], labels = _factorized(present)
    return _coded(codes, _texts(labels, arrow_format))


def _objects(column: pd.Series) -> ArrowColumn:
    """What has no type of its own is read as its text, as in a CSV file."""
    is_missing = column.isna().to_numpy()
    present = column[~is_missing].to_numpy(dtype=object)
    kind = pd.api.types.infer_dtype(present)
    if typed := _typed_objects(kind, column, present, is_missing):
        return typed
    if kind == "mixed" and not all(map(pd.api.types.is_hashable, present)):
        return _nested(len(column))
    return _coded_objects(present, is_missing, b"Z" if kind == "bytes" else b"U")


def without_views(array: Any) -> Any:
    """pyarrow cannot take rows from views."""
    plain = {"string_view": "large_string", "binary_view": "large_binary"}.get(str(array.type))
    return array.cast(plain) if plain else array


def decoded_chunks(chunked: Any) -> list[Any]:
    """pyarrow cannot join dictionaries that hold nulls."""
    return [without_views(chunk.dictionary).take(chunk.indices) for chunk in chunked.chunks]


def _exported(chunked: Any) -> ArrowColumn:
    """A column of pyarrow's as one array."""
    import pyarrow as pa

    chunks, metadata = chunked.chunks or [pa.array([], chunked.type)], None
    if len(chunks) > 1 and pa.types.is_dictionary(chunked.type):
        chunks = decoded_chunks(chunked)
        metadata = _metadata({_CATEGORY_KEY: "yes"})
    if len(chunks) > 1 and pa.types.is_string(chunks[0].type):
        chunks = [chunk.cast(pa.large_string()) for chunk in chunks]
    whole = chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    return ArrowColumn(
        b"", b"", len(whole), (), metadata=metadata, capsules=whole.__arrow_c_array__()
    )


def _column(column: pd.Series) -> ArrowColumn:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = _column(pd.Series(dtype.categories))
        if labels.dictionary is not None:
            labels = _texts(dtype.categories)
        return _coded(column.cat.codes.to_numpy(), labels, is_category=True)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _times(column.dt.tz_convert(None).to_numpy(), _zone_name(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype):
        return _periods(column.array)
    if isinstance(dtype, pd.SparseDtype):
        return _column(column.sparse.to_dense())
    if hasattr(dtype, "pyarrow_dtype"):
        return _exported(column.array.__arrow_array__())
    if isinstance(dtype, pd.StringDtype) and dtype.storage != "python":
        codes, texts = pd.factorize(column)
        return _coded(codes, _texts(texts))
    if isinstance(dtype, pd.StringDtype):
        return _coded_objects(
            column.dropna().to_numpy(dtype=object), column.isna().to_numpy(), b"U"
        )
    if dtype.kind == "c":
        return _nested(len(column))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufMm":
        return _times(column.to_numpy()) if dtype.kind in "Mm" else _numbers(column.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        zero = dtype.numpy_dtype.type(0).item()
        values = column.to_numpy(dtype.numpy_dtype, na_value=zero)
        return _numbers(values, column.isna().to_numpy())
    return _objects(column.astype(object))


def _named(column: pd.Series, label: object) -> ArrowColumn:
    return _column(column)._replace(name=_encode(column_name(label)).replace(b"\0", b" "))


def _index_level(frame: pd.DataFrame, name: str) -> list[tuple[object, pd.Series]]:
    """Names are matched as the library matches them, and a column comes before the index."""
    wanted = name.strip().casefold()
    if any(column_name(label).strip().casefold() == wanted for label in frame.columns):
        return []
    for place, given in enumerate(frame.index.names):
        label = given if given is not None else f"level_{place}" if place else "index"
        if column_name(label).strip().casefold() == wanted:
            return [(label, pd.Series(frame.index.get_level_values(place)))]
    return []


def to_arrow(frame: pd.DataFrame, key: str | None = None) -> ArrowColumn:
    """The frame's columns as one struct array, with the level of its index that `key` names."""
    level = _index_level(frame, key) if key else []
    items = [*level, *frame.items()]
    columns = tuple(_named(column, label) for label, column in items)
    pandas = {
        "index_columns": [array.name.decode() for array in columns[: len(level)]],
        "columns": [
            {"field_name": array.name.decode(), "numpy_type": str(column.dtype)}
            for array, (_, column) in zip(columns, items, strict=True)
            if not isinstance(column.dtype, np.dtype)
        ],
    }
    metadata = _metadata({"pandas": json.dumps(pandas)})
    return ArrowColumn(b"", b"+s", len(frame), (None,), children=columns, metadata=metadata)


def matrix_to_arrow(matrix: Any) -> ArrowColumn:
    """Columns without names, for a type of element that the library's arrays lack."""
    return ArrowColumn(b"", b"+s", len(matrix), (None,), children=tuple(map(_numbers, matrix.T)))
