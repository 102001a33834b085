"""What scikit-learn did to the argument `test` on its way to `fit`.

It takes every argument of `fit` for data about the rows of X. So cross-validation cuts one that is
as long as X to the fold, and a Pipeline or another wrapper changes the columns of X alone. It tells
the estimator of neither, and the result would be wrong without a sign. Both show in the frames of
the callers. What cannot be mended from those is refused.
"""

import inspect
import sys
import traceback
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel
from sklearn.pipeline import Pipeline

from mmd_dist import _features

# These pass on the columns of X as they are. Any other wrapper may not.
_KEEP_COLUMNS = {
    "BaseSearchCV",
    "BaseThresholdClassifier",
    "CalibratedClassifierCV",
    "MultiOutputClassifier",
    "MultiOutputRegressor",
    "OneVsOneClassifier",
    "OneVsRestClassifier",
    "OutputCodeClassifier",
    "SelectFromModel",
    "TransformedTargetRegressor",
    "VotingClassifier",
    "VotingRegressor",
}

Stack = list[FrameType]


class Origin(NamedTuple):
    """The argument as the user gave it, the fitted transformers that X has been through, and the
    reason if those cannot make a table like X of it."""

    whole: Any
    steps: list[Any]
    refusal: str | None


def is_mask(test: Any) -> bool:
    if _features.is_frame(test) or hasattr(test, "toarray"):
        return False
    values = np.asarray(test)
    return values.ndim == 1 and values.dtype == bool


def _stack(innermost: FrameType) -> Stack:
    return [frame for frame, _ in traceback.walk_stack(innermost)]


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_sklearns(frame: FrameType) -> bool:
    return _package(frame) == "sklearn"


def _owner(frame: FrameType) -> Any:
    """The object whose method is running."""
    return frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None


def _dicts(values: Any) -> list[dict[Any, Any]]:
    # The list is a snapshot, for the values may be those of a running thread.
    return [value for value in list(values) if isinstance(value, dict)]


def _passed_on(frame: FrameType) -> dict[str, Any]:
    """Each `test` that an estimator's method has among arguments that it does not know by name."""
    if not hasattr(type(_owner(frame)), "get_params"):
        return {}
    names, _, keywords, values = inspect.getargvalues(frame)
    return {
        name: value
        for given in _dicts(values.get(name) for name in [*names, keywords or ""])
        for name, value in list(given.items())
        if isinstance(name, str) and name.rpartition("__")[2] == "test" and value is not None
    }


def _may_change_columns(frame: FrameType) -> bool:
    kinds = {
        kind.__name__
        for kind in type(_owner(frame)).__mro__
        if kind.__module__.startswith(("sklearn.", "mmd_dist."))
    }
    # Other packages' searches, and subclasses of our estimators, have methods of their own.
    if kinds & {"BaseSearchCV", "_Estimator"} or (_is_sklearns(frame) and kinds & _KEEP_COLUMNS):
        return False
    return bool(_passed_on(frame))


def _works_in_place(step: Any) -> bool:
    settings = step.get_params() if hasattr(step, "get_params") else {}
    return any(name.rpartition("__")[2] == "copy" and not on for name, on in settings.items())


def _before_cut(frame: FrameType, test: Any) -> Any:
    """A function that fits a fold holds the cut arguments. It or its caller also has them whole; in
    a worker, that caller is the task's wrapper."""
    caller = frame.f_back.f_locals if frame.f_back and _is_sklearns(frame.f_back) else {}
    sources = [caller.get("fit_params"), frame.f_locals.get("fit_params")]
    if isinstance(caller.get("args"), tuple) and isinstance(caller.get("kwargs"), dict):
        sources = [*caller["args"], *caller["kwargs"].values(), *sources]
    held = _dicts(frame.f_locals.values())
    names = [name for given in held for name, value in list(given.items()) if value is test]
    found = (arguments.get(name, test) for arguments in _dicts(sources) for name in names)
    return next((value for value in found if value is not test), test)


def origin_of(test: Any, stack: Stack | None = None) -> Origin:
    """Follows the argument out through the callers, by default those of this call."""
    steps: list[Any] = []
    refusal = None
    own_step = -1
    for frame in stack or _stack(sys._getframe()):
        owner, method = _owner(frame), frame.f_code.co_name
        if not isinstance(owner, Pipeline):
            if _may_change_columns(frame):
                refusal = (
                    f"{type(owner).__name__} may change the columns of X but not those of test; "
                    "put it inside the weighted estimator, or append the test rows to X and pass "
                    "test as a boolean for each row"
                )
            if _is_sklearns(frame):
                test = _before_cut(frame, test)
        elif method == "_fit":
            own_step = frame.f_locals.get("step_idx", -1)
        elif method in ("fit", "fit_transform", "fit_predict"):
            given = _passed_on(frame)
            earlier = [step for _, step in owner.steps[:own_step] if hasattr(step, "transform")]
            if "test" in given and "test" in (getattr(owner, "transform_input", None) or []):
                test = given["test"]  # the Pipeline may have transformed only a fold of it
                if any(map(_works_in_place, earlier)):
                    refusal = "a step with copy=False overwrites test; take it off transform_input"
            if any(value is test for value in given.values()):
                steps = earlier + steps
            elif given and earlier:
                refusal = (
                    "test was replaced on its way from a Pipeline, so it cannot go through the "
                    "earlier steps; put them inside the wrapper that replaces it"
                )
            own_step = -1
    return Origin(test, steps, refusal)


def _has_workers(frame: FrameType) -> bool:
    """Whether joblib has handed out tasks from here. Until it does, its backend is not settled."""
    owner = _owner(frame)
    return (
        isinstance(owner, Parallel)
        and getattr(owner, "n_dispatched_batches", 0) > 0
        and type(owner._backend).__name__ != "SequentialBackend"
    )


def _refusal_of_thread(stack: Stack, test: Any) -> str | None:
    for frame in stack:
        if _package(frame) == "mmd_dist" and frame.f_code.co_name == "fit":
            return None  # its test has arrived
        if given := _passed_on(frame):
            break
    else:
        return None
    wrapper, depth = _owner(frame), stack.index(frame)
    if isinstance(wrapper, Pipeline):
        return None
    for value in given.values():
        if (test is not None and value is not test) or is_mask(value):
            continue
        whole, steps, refusal = origin_of(value, stack[depth:])
        if refusal:
            return refusal
        if (steps or whole is not value) and any(map(_has_workers, stack[:depth])):
            name = type(wrapper).__name__
            return (
                f"test cannot reach the workers of a {name} that is inside a Pipeline or another "
                f"cross-validation; put the Pipeline inside the {name}, or give that n_jobs=1"
            )
    return None


def refusal_for_workers(test: Any = None) -> str | None:
    """Why a worker must not use `test`, or any such table, as a thread of this process hands it
    out. A worker does not have that thread's callers among its own."""
    stacks = [_stack(frame) for frame in sys._current_frames().values()]
    return next(filter(None, (_refusal_of_thread(stack, test) for stack in stacks)), None)


def being_cloned() -> Any:
    """The original, if `clone` is calling the constructor that calls this."""
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        if frame.f_code.co_name != "__init__":
            return frame.f_locals.get("estimator") if _is_sklearns(frame) else None
    return None
