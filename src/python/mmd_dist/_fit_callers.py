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


def _frames() -> Iterator[FrameType]:
    """Those of scikit-learn and of other packages' Pipelines, from the innermost."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("sklearn.") or _pipeline_of(frame):
            yield frame


def _pipeline_of(frame: FrameType) -> Pipeline | None:
    if frame.f_code.co_name not in ("fit", "fit_transform", "fit_predict", "_fit"):
        return None
    owner = frame.f_locals.get("self")
    return owner if isinstance(owner, Pipeline) else None


def _dicts(values: Any) -> list[dict[Any, Any]]:
    return [value for value in values if isinstance(value, dict)]


def _before_cut(frame: FrameType, test: Any) -> Any:
    """A function that fits a fold holds the cut arguments. The task that called it has them whole,
    in another process too."""
    task = frame.f_back.f_locals if frame.f_back else {}
    if not isinstance(task.get("args"), tuple) or not isinstance(task.get("kwargs"), dict):
        return test
    given = _dicts([*task["args"], *task["kwargs"].values()])
    for held in _dicts(frame.f_locals.values()):
        for name in [name for name, value in held.items() if value is test]:
            for arguments in given:
                if name in arguments:
                    return arguments[name]
    return test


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
            given = frame.f_locals.get(inspect.getargvalues(frame).keywords or "", {})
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
        keywords = frame.f_locals.get(inspect.getargvalues(frame).keywords or "", {})
        for name, value in keywords.items():
            if name.rpartition("__")[2] == "test" and value is not None:
                origin = origin_of(value)
                return origin.whole is not value or bool(origin.steps)
    return False
