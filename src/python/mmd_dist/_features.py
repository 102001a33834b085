"""Matches tables to the one that an estimator was fitted on, by scikit-learn's rules."""

from typing import Any

import pandas as pd
from sklearn.utils import check_array

from mmd_dist._frames import column_name
from mmd_dist._tables import TableLike


def is_frame(X: TableLike) -> bool:
    return hasattr(X, "columns")


def as_table(X: TableLike, min_rows: int = 1) -> TableLike:
    if is_frame(X):
        return X
    # scikit-learn 1.6 renamed the argument.
    is_new = "ensure_all_finite" in (check_array.__kwdefaults__ or {})
    allow_nan = {"ensure_all_finite" if is_new else "force_all_finite": "allow-nan"}
    return check_array(X, ensure_min_samples=min_rows, **allow_nan)


def _labels(X: TableLike) -> list[Any]:
    if not is_frame(X):
        return list(range(X.shape[1]))
    return list(getattr(X, "column_names", None) or X.columns)


def feature_names(X: TableLike) -> list[str] | None:
    """Columns have names only if their labels are all strings."""
    labels = _labels(X) if is_frame(X) else []
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def other_names(X: TableLike) -> list[str] | None:
    """What options and reports call columns that lack distinct names: their labels, or if those
    repeat their places."""
    names = [column_name(label) for label in _labels(X)]
    if len(set(names)) < len(names):
        return [str(place) for place in range(len(names))]
    return names if is_frame(X) and feature_names(X) is None else None


def renamed(X: TableLike, names: list[str]) -> TableLike:
    """By position, and with the columns' own types."""
    if [column_name(label) for label in _labels(X)] == names:
        return X
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        X.columns = pd.Index(names)
        return X
    if hasattr(X, "rename_columns"):
        return X.rename_columns(names)
    if is_frame(X):
        return X.rename(dict(zip(X.columns, names, strict=True)))
    return pd.DataFrame(X, columns=names)


def in_order(X: TableLike, expected: list[str]) -> TableLike:
    """Puts columns that have names in the expected order."""
    names = feature_names(X)
    if names is None or names == expected:
        return X
    if sorted(names) == sorted(expected) and len(set(names)) == len(names):
        return X.select(expected) if hasattr(X, "rename_columns") else X[expected]
    message = "The feature names should match those that were passed during fit.\n"
    for heading, odd in [
        ("unseen at fit time", set(names) - set(expected)),
        ("seen at fit time, yet now missing", set(expected) - set(names)),
    ]:
        if odd:
            message += f"Feature names {heading}:\n" + "".join(f"- {n}\n" for n in sorted(odd)[:5])
    raise ValueError(message)
