"""Corrects the shift between a training table and the table that a model will be used on.

    result = mmd_dist.kmm(train, test, target="y")
    regression.fit(X, y, sample_weight=result.weights)

A table is a pandas, polars or pyarrow table, a NumPy array or a path. Keywords are the program's
flags, with underscores. `mmd_dist.sklearn` has estimators for scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING

from mmd_dist._errors import Error, InputError, RunError, ShiftWarning, Stopped, VerdictError

if TYPE_CHECKING:
    from mmd_dist._commands import kmm, mask, mmd, monitor, train
    from mmd_dist._masks import MaskResult
    from mmd_dist._model import Model, load
    from mmd_dist._results import KmmResult, MonitorResult, Result

    __version__: str

__all__ = [
    "Error",
    "InputError",
    "KmmResult",
    "MaskResult",
    "Model",
    "MonitorResult",
    "Result",
    "RunError",
    "ShiftWarning",
    "Stopped",
    "VerdictError",
    "kmm",
    "load",
    "mask",
    "mmd",
    "monitor",
    "train",
]

# These are imported at their first use, since the command and the ranks of `jobs` need no pandas.
_MODULES = {
    **dict.fromkeys(["kmm", "mask", "mmd", "monitor", "train"], "_commands"),
    **dict.fromkeys(["KmmResult", "MonitorResult", "Result"], "_results"),
    **dict.fromkeys(["Model", "load"], "_model"),
    "MaskResult": "_masks",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("mmd_dist._native").version()
    if name not in _MODULES:
        raise AttributeError(f"module 'mmd_dist' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"mmd_dist.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, "__version__"})
