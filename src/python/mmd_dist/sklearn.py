"""Estimators for scikit-learn.

Each learns about the test table through the argument `test` of `fit`. That is a table like the `X`
that you pass: it goes through the earlier steps of a Pipeline, and stays whole in every fold.

    pipeline.fit(X, y, networkregressor__test=X_new)

It may also be a boolean for each row of `X` that marks the test rows, whose `y` is ignored.

Without `test` there is no shift to correct. `options` holds any other keywords of `mmd_dist.kmm` or
`mmd_dist.train`. Data frames may have text, categories, dates and missing cells. A poor verdict is
a ShiftWarning, unless `options` has `fail_on`.
"""

import copy
import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import sklearn.exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import (
    _safe_indexing,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

import mmd_dist
from mmd_dist import _call, _features, _fit_callers
from mmd_dist._labels import NAME_OF_Y
from mmd_dist._tables import TableLike

__all__ = [
    "KernelMeanMatching",
    "NetworkClassifier",
    "NetworkRegressor",
    "WeightedClassifier",
    "WeightedRegressor",
]

Options = dict[str, Any] | None


class _Estimator(BaseEstimator):
    _takes_missing_cells = True
    _other_names: list[str] | None = None
    # Under metadata routing, `test` arrives without set_fit_request.
    __metadata_request__fit = {"test": True}  # noqa: RUF012

    def __init__(self, options: Options, random_state: Any) -> None:
        self.options = options
        self.random_state = random_state
        if refusal := getattr(_fit_callers.being_cloned(), "_refusal", None):
            self._refusal = refusal

    def __getstate__(self) -> dict[str, Any]:
        """A worker in another process cannot see the callers, so it is told what they did."""
        refusal = _fit_callers.refusal_for_workers()
        return super().__getstate__() | ({"_refusal": refusal} if refusal else {})

    def _more_tags(self) -> dict[str, bool]:
        return {"allow_nan": self._takes_missing_cells}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_missing_cells
        return tags

    def _as_meant(self, test: TableLike) -> TableLike:
        """Undoes what cross-validation and Pipelines do to an argument of `fit`."""
        told = self.__dict__.pop("_refusal", None)
        if test is None:
            return None
        whole, steps, refusal = _fit_callers.origin_of(test)
        if _fit_callers.is_mask(test):
            if np.count_nonzero(whole) != np.count_nonzero(test):
                raise ValueError(
                    "cross-validation holds out rows that test marks, and would score their y; "
                    "leave them out of X, and pass them as the table test"
                )
            return test
        if refusal := refusal or told or _fit_callers.refusal_for_workers(whole):
            raise ValueError(refusal)
        if steps:
            whole = copy.deepcopy(whole)  # a step may work in place
        for step in steps:
            whole = step.transform(whole)
        return whole

    def _split(self, X: TableLike, test: TableLike) -> tuple[TableLike, TableLike, Any]:
        """The training table, the test table or None, and the training rows' places in X."""
        test = self._as_meant(test)
        X = _features.as_table(X, min_rows=2)
        self.n_features_in_ = X.shape[1]
        self._other_names = _features.other_names(X)
        self.__dict__.pop("feature_names_in_", None)
        if names := _features.feature_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        if test is None:
            return X, None, np.arange(X.shape[0])
        if _fit_callers.is_mask(test):
            check_consistent_length(X, test)
            rows, test_rows = np.flatnonzero(~np.asarray(test)), np.flatnonzero(test)
            return _safe_indexing(X, rows), _safe_indexing(X, test_rows), rows
        if not _features.is_frame(test) and np.ndim(test) == 1:
            raise ValueError("test must be a table, or a boolean for each row of X")
        return X, test, np.arange(X.shape[0])

    def _like_training(self, X: TableLike, name: str = "X") -> TableLike:
        """Matches columns by name where both tables have names, and otherwise by position."""
        X = _features.as_table(X)
        if hasattr(self, "feature_names_in_"):
            X = _features.in_order(X, list(self.feature_names_in_))
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{name} has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        names = getattr(self, "feature_names_in_", range(X.shape[1]))
        return _features.renamed(X, self._other_names or [str(name) for name in names])

    def _labels(self, X: TableLike, y: Any, rows: Any) -> Any:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        return check_array(y[rows], ensure_2d=False, dtype=None, input_name="y")

    def _run(
        self, command: Callable[..., Any], train: TableLike, test: TableLike, **named: Any
    ) -> Any:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        options = {
            name.replace("-", "_"): value
            for name, value in (self.options or {}).items()
            if value is not None
        }
        train = self._like_training(train)
        test = None if test is None else self._like_training(test, "test")
        result = command(train, test, **{"seed": seed, "fail_on": "never", **named, **options})
        if "fail_on" not in options and result.verdict and result.verdict["grade"] == "poor":
            _call.warn(f"the verdict is poor. {result.verdict['headline']}")
        return result


class KernelMeanMatching(_Estimator):
    """Weights that make the training rows resemble the test rows.

    Attributes:
        weights_: One for each row of X. Rows that `test` marks get 0.
        result_: The KmmResult, with its verdict and report; None without `test`.
    """

    def __init__(
        self,
        method: str | None = None,
        bound: float | None = None,
        options: Options = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(options, random_state)
        self.method = method
        self.bound = bound

    def _weigh(self, train: TableLike, test: TableLike, own: Any, rows: Any) -> None:
        """`own` has a weight for each row of X, of which `rows` are the training rows."""
        self.result_, self.weights_ = None, own.copy()
        if test is not None or (self.options or {}).get("margins") is not None:
            self.result_ = self._run(
                mmd_dist.kmm,
                train,
                test,
                method=self.method,
                bound=self.bound,
                train_weights=None if (own[rows] == 1).all() else own[rows],
            )
            self.weights_[:] = 0
            self.weights_[rows] = self.result_.weights

    def fit(
        self, X: TableLike, y: Any = None, test: TableLike = None, sample_weight: Any = None
    ) -> "KernelMeanMatching":
        """Finds the weights, which include the rows' own `sample_weight`. `y` is ignored."""
        train, test, rows = self._split(X, test)
        self._weigh(train, test, _check_sample_weight(sample_weight, X), rows)
        return self


def _inner_has(method: str) -> Any:
    return available_if(
        lambda self: hasattr(vars(self).get("estimator_", self._unfitted()), method)
    )


def _weight_keyword(estimator: Any) -> str:
    """The argument of `fit` that takes the weights through Pipelines and searches to the model."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if not hasattr(estimator, "fit"):  # a step that a search will fill in
        return "sample_weight"
    arguments = inspect.signature(estimator.fit).parameters
    if "sample_weight" in arguments:
        return "sample_weight"
    if all(argument.kind != argument.VAR_KEYWORD for argument in arguments.values()):
        raise ValueError(f"{type(estimator).__name__} takes no sample_weight; choose one that does")
    return _weight_keyword(getattr(estimator, "estimator", getattr(estimator, "regressor", None)))


def _fit_with_weights(estimator: Any, X: TableLike, y: Any, weights: Any) -> Any:
    """Under metadata routing, requests for the weights are followed if they are complete."""
    if not sklearn.get_config().get("enable_metadata_routing"):
        return clone(estimator).fit(X, y, **{_weight_keyword(estimator): weights})
    from sklearn.utils.metadata_routing import get_routing_for_object

    if get_routing_for_object(estimator).consumes("fit", ["sample_weight"]):
        with suppress(sklearn.exceptions.UnsetMetadataPassedError):
            return clone(estimator).fit(X, y, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=False):
        return _fit_with_weights(estimator, X, y, weights)


class _Weighted(MetaEstimatorMixin, KernelMeanMatching):
    _takes_missing_cells = False
    _default: type

    def __init__(
        self,
        estimator: Any = None,
        method: str | None = None,
        bound: float | None = None,
        options: Options = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(method, bound, options, random_state)
        self.estimator = estimator

    def _unfitted(self) -> Any:
        return self._default() if self.estimator is None else self.estimator

    def fit(
        self, X: TableLike, y: Any = None, test: TableLike = None, sample_weight: Any = None
    ) -> "_Weighted":
        """Finds the weights, and fits a clone of the estimator with them."""
        train, test, rows = self._split(X, test)
        labels = self._labels(X, y, rows)
        self._weigh(train, test, _check_sample_weight(sample_weight, X), rows)
        self.estimator_ = _fit_with_weights(self._unfitted(), train, labels, self.weights_[rows])
        return self

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def predict(self, X: TableLike) -> Any:
        """The fitted estimator's predictions."""
        return self._fitted().predict(X)


class WeightedRegressor(RegressorMixin, _Weighted):
    """Fits `estimator` (by default LinearRegression) with the weights of KernelMeanMatching.

    The estimator, or the model inside its Pipelines and searches, must take `sample_weight`.
    """

    _default = LinearRegression


class WeightedClassifier(ClassifierMixin, _Weighted):
    """Fits `estimator` (by default LogisticRegression) with the weights of KernelMeanMatching.

    The estimator, or the model inside its Pipelines and searches, must take `sample_weight`.
    """

    _default = LogisticRegression

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    @_inner_has("predict_proba")
    def predict_proba(self, X: TableLike) -> Any:
        """The fitted estimator's probabilities."""
        return self._fitted().predict_proba(X)

    @_inner_has("decision_function")
    def decision_function(self, X: TableLike) -> Any:
        """The fitted estimator's scores."""
        return self._fitted().decision_function(X)


class _Network(_Estimator):
    _task: str

    def __init__(
        self,
        method: str | None = None,
        hidden: tuple[int, ...] | None = None,
        steps: int | None = None,
        learning_rate: float | None = None,
        options: Options = None,
        random_state: Any = 0,
        arch: str | None = None,
    ) -> None:
        super().__init__(options, random_state)
        self.method = method
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.arch = arch

    def _encode(self, y: Any) -> Any:
        return y.astype(float)

    def fit(self, X: TableLike, y: Any, test: TableLike = None) -> "_Network":
        """Trains the model, which becomes `model_`."""
        train, test, rows = self._split(X, test)
        labels = self._encode(self._labels(X, y, rows))
        self.model_ = self._run(
            mmd_dist.train,
            train,
            train if test is None else test,
            # Under a name of their own, so that no feature is taken for them in a new table.
            target=pd.DataFrame({NAME_OF_Y: labels}),
            empty_rows="keep",
            task=self._task,
            method=self.method,
            hidden=self.hidden,
            steps=self.steps,
            learning_rate=self.learning_rate,
            arch=self.arch,
        )
        return self

    def _new_rows(self, X: TableLike) -> TableLike:
        check_is_fitted(self, "model_")
        has_names, name = _features.feature_names(X) is not None, type(self).__name__
        if has_names != hasattr(self, "feature_names_in_"):
            has = "has" if has_names else "does not have valid"
            had = "without" if has_names else "with"
            message = f"X {has} feature names, but {name} was fitted {had} feature names"
            warnings.warn(message, stacklevel=3)
        return self._like_training(X)


# In scikit-learn every row is a sample, and gets a prediction.
_EVERY_ROW: dict[str, Any] = {"empty_rows": "keep", "total_rows": "keep"}


class NetworkRegressor(RegressorMixin, _Network):
    """A model from `mmd_dist.train` that predicts a number. None leaves a setting to it."""

    _task = "regression"

    def predict(self, X: TableLike) -> Any:
        """A number for each row."""
        rows = self._new_rows(X)
        return np.asarray(self.model_.predict(rows, **_EVERY_ROW))


class NetworkClassifier(ClassifierMixin, _Network):
    """A model from `mmd_dist.train` that predicts a class. None leaves a setting to it."""

    _task = "classification"

    def _encode(self, y: Any) -> Any:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so there is nothing to learn")
        return codes

    def predict_proba(self, X: TableLike) -> Any:
        """Each row's probabilities, in the order of `classes_`."""
        rows = self._new_rows(X)
        return np.asarray(self.model_.predict_proba(rows, **_EVERY_ROW))

    def predict(self, X: TableLike) -> Any:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
