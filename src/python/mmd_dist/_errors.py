"""Exceptions and warnings. Their messages are the program's, so they name options as flags."""

from typing import Any


class Error(Exception):
    """The base of this package's exceptions."""


class InputError(Error, ValueError):
    """An argument or a table must change. The program exits with 2."""


class RunError(Error, RuntimeError):
    """The run failed, as by a lack of memory or of convergence. The program exits with 1."""


class VerdictError(Error):
    """The verdict is as bad as `fail_on`, by default poor. The program exits with 3.

    Attributes:
        result: What the call would have returned.
    """

    result: Any = None


class Stopped(Error):
    """Another rank was interrupted."""


class ShiftWarning(UserWarning):
    """What the program prints as a warning, and lists in the summary."""


# Tracebacks and pickles then name them as users import them.
for _public in (Error, InputError, RunError, VerdictError, Stopped, ShiftWarning):
    _public.__module__ = "mmd_dist"
