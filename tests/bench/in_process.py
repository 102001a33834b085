"""kmm through the built Python package, for studies of many small draws."""

import sys
import warnings

from harness import BUILD

sys.path.insert(0, str(BUILD / "src" / "python"))

import mmd_dist


def kmm(**keywords):
    """The JSON summary, whatever the verdict."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mmd_dist.ShiftWarning)
        return mmd_dist.kmm(**keywords, fail_on="never", progress=False).summary
