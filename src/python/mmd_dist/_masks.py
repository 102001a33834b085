"""Masked copies. The library says which cells to hide, so the columns keep their own types."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmd_dist import _frames, _tables
from mmd_dist._call import Outcome
from mmd_dist._errors import InputError
from mmd_dist._results import Result


def _free_name(names: Any) -> str:
    name = "source_row"
    while name in names:
        name += "_"
    return name


def _take_pyarrow(column: Any, rows: Any) -> Any:
    """Rows that are null give nulls."""
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        return _frames.without_views(column).take(rows).cast(column.type)
    chunks = getattr(column, "chunks", [column])
    if all(chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks):
        codes = pa.concat_arrays([chunk.indices for chunk in chunks]).take(rows)
        return pa.DictionaryArray.from_arrays(
            codes, chunks[0].dictionary, ordered=column.type.ordered
        )
    return pa.concat_arrays(_frames.decoded_chunks(column)).take(rows).dictionary_encode()


def _copy_pandas(frame: pd.DataFrame, rows: Any, hidden: Any, source_rows: Any) -> pd.DataFrame:
    columns = []
    for (_, column), is_hidden in zip(frame.items(), hidden.T, strict=True):
        if hasattr(column.dtype, "pyarrow_dtype"):
            import pyarrow as pa

            taken = _take_pyarrow(column.array.__arrow_array__(), pa.array(rows, mask=is_hidden))
            columns.append(pd.arrays.ArrowExtensionArray(taken))
            continue
        # Whole numbers and booleans need a nullable type to stay what they are.
        if is_hidden.any() and column.dtype.kind in "biu":
            column = column.convert_dtypes()
        columns.append(column.array.take(np.where(is_hidden, -1, rows), allow_fill=True))
    copies = pd.DataFrame(dict(enumerate(columns)), index=frame.index[rows])
    copies.columns = frame.columns
    return copies.assign(**{_free_name(frame.columns): source_rows})


def _copy_polars(frame: Any, rows: Any, hidden: Any, source_rows: Any) -> Any:
    import polars as pl

    copies = frame[rows].with_columns(
        pl.when(pl.Series(~is_hidden)).then(pl.nth(place)).alias(name)
        for place, (name, is_hidden) in enumerate(zip(frame.columns, hidden.T, strict=True))
    )
    return copies.with_columns(pl.Series(_free_name(frame.columns), source_rows))


def _copy_pyarrow(table: Any, rows: Any, hidden: Any, source_rows: Any) -> Any:
    import pyarrow as pa

    # The library puts the columns of a pandas index first.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(
        range(table.num_columns), key=lambda place: table.column_names[place] not in index
    )
    columns = [
        _take_pyarrow(column, pa.array(rows, mask=hidden[:, order.index(place)]))
        for place, column in enumerate(table.columns)
    ]
    names = [*table.column_names, _free_name(table.column_names)]
    return pa.table([*columns, source_rows], names=names, metadata=table.schema.metadata)


def _copy_array(array: Any, rows: Any, hidden: Any) -> Any:
    dtype = np.promote_types(array.dtype, np.float32) if array.dtype.kind in "biuf" else object
    copies = array[rows].astype(dtype)
    copies[hidden.reshape(copies.shape)] = np.nan
    return copies


class MaskResult(Result):
    """Copies of the training table with cells missing as in the test table.

    Attributes:
        hidden: Booleans of shape (copies, rows, columns), or None if the copies went to `out`.
            With `keep_original`, the first copy hides nothing.
    """

    def __init__(self, outcome: Outcome, source: _tables.TableLike) -> None:
        super().__init__(outcome.summary, outcome.report)
        self._source = source
        self._first_row = outcome.first_row
        self.hidden: Any = outcome.rows(bool)
        if self.hidden is not None:
            settings = self.summary["settings"]
            shape = (-1, settings["copies"], outcome.width // settings["copies"])
            self.hidden = self.hidden.reshape(shape).swapaxes(0, 1)
            # An index that is no column of the caller's is the library's first.
            if isinstance(source, pd.DataFrame) or hasattr(source, "column_names"):
                self.hidden = self.hidden[..., -source.shape[1] :]
            if settings["keep_original"]:
                self.hidden = np.concatenate([np.zeros_like(self.hidden[:1]), self.hidden])

    @cached_property
    def table(self) -> Any:
        """The copies, one after another, as the same kind of table as the training table.

        A data frame gains a last column `source_row`, and a pandas index is repeated.
        """
        source = self._source
        if self.hidden is None:
            raise InputError(f"the copies were written to {self.summary['out']}")
        copies, count, width = self.hidden.shape
        rows, hidden = np.tile(np.arange(count), copies), self.hidden.reshape(-1, width)
        source_rows = self._first_row + rows
        if isinstance(source, pd.DataFrame | pd.Series | dict):
            return _copy_pandas(_tables.as_frame(source), rows, hidden, source_rows)
        if hasattr(source, "with_columns"):
            return _copy_polars(source, rows, hidden, source_rows)
        if hasattr(source, "column_names"):
            return _copy_pyarrow(source, rows, hidden, source_rows)
        if _tables.is_path(source) or hasattr(source, "__arrow_c_stream__"):
            raise InputError("the training table is not in memory; give out= a file for the copies")
        return _copy_array(np.asarray(source), rows, hidden)
