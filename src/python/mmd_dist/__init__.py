"""Corrects the shift between a training table and the table that a model will be used on.

    result = mmd_dist.kmm(train, test, target="y")
    regression.fit(X, y, sample_weight=result.weights)

A table is a pandas, polars or pyarrow table, a NumPy array or a path. Keywords are the program's
flags, with underscores. `mmd_dist.sklearn` has estimators for scikit-learn.
"""

from mmd_dist import _native
from mmd_dist._commands import kmm, mask, mmd, monitor, train
from mmd_dist._errors import Error, InputError, RunError, ShiftWarning, Stopped, VerdictError
from mmd_dist._masks import MaskResult
from mmd_dist._model import Model, load
from mmd_dist._results import KmmResult, MonitorResult, Result

__version__ = _native.version()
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
