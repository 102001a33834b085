"""Exceptions and warnings. Their messages are the program's, so they name options as flags."""

from typing import Any


class Error(Exception):
    """The base of this package's exceptions."""

    __module__ = "mmd_dist"


class InputError(Error, ValueError):
    """An argument or a table must change. The program exits with 2."""

    __module__ = "mmd_dist"


class RunError(Error, RuntimeError):
    """The run failed, as by a lack of memory or of convergence. The program exits with 1."""

    __module__ = "mmd_dist"


class VerdictError(Error):
    """The verdict is as bad as `fail_on`. The program exits with 3.

    Attributes:
        result: What the call would have returned.
    """

    __module__ = "mmd_dist"
    result: Any = None


class Stopped(Error):
    """Another rank was interrupted."""

    __module__ = "mmd_dist"


class ShiftWarning(UserWarning):
    """What the program prints as a warning, and lists in the summary."""

    __module__ = "mmd_dist"
