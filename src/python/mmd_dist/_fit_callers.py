"""What scikit-learn did to the argument `test` on its way to `fit`.

It takes every argument of `fit` for data about the rows of X. So cross-validation cuts one that is
as long as X to the fold, and a Pipeline passes it by its earlier steps. It tells the estimator of
neither, and the result would be wrong without a sign. Both show in the frames of the callers.
"""

import inspect
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline


class Origin(NamedTuple):
    """The argument as the user gave it, and the fitted transformers that X has been through."""

    whole: Any
    steps: list[Any]


def _is_sklearns(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith("sklearn.")


def _frames() -> Iterator[FrameType]:
    """Those of scikit-learn and of other packages' Pipelines, from the innermost."""
    for frame, _ in traceback.walk_stack(None):
        if _is_sklearns(frame) or _pipeline_of(frame):
            yield frame


def _pipeline_of(frame: FrameType) -> Pipeline | None:
    if frame.f_code.co_name not in ("fit", "fit_transform", "fit_predict", "_fit"):
        return None
    owner = frame.f_locals.get("self")
    return owner if isinstance(owner, Pipeline) else None


def _keywords(frame: FrameType) -> dict[str, Any]:
    keywords = frame.f_locals.get(inspect.getargvalues(frame).keywords or "")
    return keywords if isinstance(keywords, dict) else {}


def _dicts(values: Any) -> list[dict[Any, Any]]:
    return [value for value in values if isinstance(value, dict)]


def _before_cut(frame: FrameType, test: Any) -> Any:
    """A function that fits a fold holds the cut arguments. It or its caller also has them whole; in
    a worker, that caller is the task's wrapper."""
    caller = frame.f_back.f_locals if frame.f_back and _is_sklearns(frame.f_back) else {}
    sources = [caller.get("fit_params"), frame.f_locals.get("fit_params")]
    if isinstance(caller.get("args"), tuple) and isinstance(caller.get("kwargs"), dict):
        sources = [*caller["args"], *caller["kwargs"].values(), *sources]
    held = _dicts(frame.f_locals.values())
    names = [name for arguments in held for name, value in arguments.items() if value is test]
    found = (arguments.get(name, test) for arguments in _dicts(sources) for name in names)
    return next((value for value in found if value is not test), test)


def origin_of(test: Any) -> Origin:
    """Follows the argument out through the callers."""
    steps: list[Any] = []
    own_step = -1
    for frame in _frames():
        pipeline = _pipeline_of(frame)
        if pipeline is None:
            test = _before_cut(frame, test)
        elif frame.f_code.co_name == "_fit":
            own_step = frame.f_locals.get("step_idx", -1)
        else:
            given = _keywords(frame)
            if "test" in given and "test" in (getattr(pipeline, "transform_input", None) or []):
                test = given["test"]  # the Pipeline may have transformed only a fold of it
            if any(value is test for value in given.values()):
                earlier = [step for _, step in pipeline.steps[:own_step]]
                steps = [step for step in earlier if hasattr(step, "transform")] + steps
            own_step = -1
    return Origin(test, steps)


def is_test_altered() -> bool:
    """Whether the callers are passing on a table `test` that `origin_of` would have to mend."""
    for frame in _frames():
        for name, value in _keywords(frame).items():
            if name.rpartition("__")[2] == "test" and value is not None:
                origin = origin_of(value)
                return origin.whole is not value or bool(origin.steps)
    return False
