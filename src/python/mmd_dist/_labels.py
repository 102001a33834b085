"""Labels that are passed beside their table must not stay in it as a feature."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mmd_dist import _frames, _tables
from mmd_dist._errors import InputError

# The estimators give their labels this name. All of their X are features, as in scikit-learn.
NAME_OF_Y = "<y>"
_SAMPLE_ROWS = 10_000
# With fewer, a column could determine the labels by chance.
_TELLING_ROWS = 20


def _sample(column: Any) -> pd.Series:
    """Even steps through it, so that a sorted column shows its range."""
    rows = np.arange(0, len(column), max(1, len(column) // _SAMPLE_ROWS))
    if _tables.library_of(column) == "polars":
        return pd.Series(column.gather(rows).to_list())
    if _tables.library_of(column) == "pyarrow":
        return pd.Series(column.take(rows).to_pylist())
    return pd.Series(column).iloc[rows].reset_index(drop=True)


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf"


def _are_equal(column: pd.Series, labels: pd.Series) -> bool:
    """Up to a float32's rounding."""
    if _is_number(column) and _is_number(labels):
        return np.allclose(column.to_numpy(float), labels.to_numpy(float), rtol=1e-6, atol=0)
    return bool((column.astype(object) == labels.astype(object)).all())


def _determines(column: pd.Series, labels: pd.Series) -> bool:
    """As by a logarithm, a threshold or a recoding: few runs of labels, or all one way."""
    if len(column) < _TELLING_ROWS:
        return False
    if not _is_number(column):
        kinds = labels.groupby(column.astype(str)).nunique()
        return len(kinds) < len(column) / 2 and bool((kinds == 1).all())
    ordered = labels.iloc[np.argsort(column.to_numpy(float), kind="stable")]
    if _is_number(labels) and (ordered.is_monotonic_increasing or ordered.is_monotonic_decreasing):
        return True
    codes = pd.factorize(ordered)[0]
    runs = 1 + np.count_nonzero(np.diff(codes))
    return runs < len(codes) / 4 and runs <= 2 * (codes.max() + 1)


def _source_of(table: Any, names: list[Any], labels: Any) -> Any:
    """The column that equals the labels, or has their name and determines them; or None."""
    label_names = _tables.column_names(labels)
    name = label_names[0] if len(label_names) == 1 else getattr(labels, "name", None)
    labels = labels[name] if len(label_names) == 1 else labels
    if isinstance(labels, np.ndarray) and labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if name == NAME_OF_Y or np.ndim(labels[:1]) != 1:
        return None
    sample = _sample(labels)
    for candidate in names:
        # Lists, and columns that share a name, are no label.
        with suppress(TypeError, ValueError, KeyError, NotImplementedError):
            column = _sample(table[candidate])
            is_known = column.notna() & sample.notna()
            pair = column[is_known], sample[is_known]
            is_source = _are_equal(*pair) or (candidate == name and _determines(*pair))
            if is_source and len(column) == len(sample) and pair[1].nunique() > 1:
                return candidate
    return None


def _listed(keywords: dict[str, Any], keyword: str) -> set[str]:
    value = keywords.get(keyword, [])
    values = value if pd.api.types.is_list_like(value) else [value, *str(value).split(",")]
    return set(map(_frames.column_name, values))


def refuse_leak(labels: Any, keywords: dict[str, Any]) -> None:
    """A label may also be computed from a real feature, so only the caller can say."""
    table = keywords.get("train")
    if not hasattr(labels, "__len__") or _tables.is_path(labels):
        return
    chosen = _listed(keywords, "columns")
    settled = set().union(*(_listed(keywords, key) for key in ("drop", "keep", "id", "cluster")))
    names = [
        name
        for name in _tables.column_names(table)
        if _frames.column_name(name) not in settled
        and (not chosen or _frames.column_name(name) in chosen)
    ]
    try:
        source = _source_of(table, names, labels) if names else None
    except (TypeError, ValueError, IndexError):
        return  # no column of labels, which the library will say
    if source is not None:
        raise InputError(
            f"target follows from train's column {source!r} alone, which would be a feature and "
            f"give the answer away; pass target={source!r} or add drop=[{source!r}], or add "
            f"keep=[{source!r}] if new rows will really have it"
        )
