"""Estimators for scikit-learn.

Each learns about the test table through the argument `test` of `fit`. That is either a table like
`X`, or a boolean for each row of `X` that marks the test rows, whose `y` is ignored. The latter
takes the test rows through the earlier steps of a Pipeline:

    pipeline.fit(all_rows, y, networkregressor__test=is_test)

Without `test` there is no shift to correct. `options` holds any other keywords of `mmd_dist.kmm` or
`mmd_dist.train`. Data frames may have text, categories, dates and missing cells.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils import (
    _safe_indexing,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

import mmd_dist
from mmd_dist._tables import TableLike

__all__ = [
    "KernelMeanMatching",
    "NetworkClassifier",
    "NetworkRegressor",
    "WeightedClassifier",
    "WeightedRegressor",
]

Options = dict[str, Any] | None


def _is_frame(X: TableLike) -> bool:
    return hasattr(X, "columns")


def _as_table(X: TableLike, min_rows: int = 1) -> TableLike:
    if _is_frame(X):
        return X
    # scikit-learn 1.6 renamed the argument.
    is_new = "ensure_all_finite" in (check_array.__kwdefaults__ or {})
    allow_nan = {"ensure_all_finite" if is_new else "force_all_finite": "allow-nan"}
    return check_array(X, ensure_min_samples=min_rows, **allow_nan)


def _column_names(X: TableLike) -> list[Any]:
    return list(getattr(X, "column_names", None) or getattr(X, "columns", []))


class _Estimator(BaseEstimator):
    random_state: Any
    options: Options
    _takes_missing_cells = True

    def _more_tags(self) -> dict[str, bool]:
        return {"allow_nan": self._takes_missing_cells}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_missing_cells
        return tags

    def _split(self, X: TableLike, test: TableLike) -> tuple[TableLike, TableLike, Any]:
        """The training table, the test table or None, and the training rows' places in X."""
        X = _as_table(X, min_rows=2)
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if (names := _column_names(X)) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        if test is None or _is_frame(test) or np.ndim(test) != 1:
            return X, test if test is None else self._like_training(test), np.arange(X.shape[0])
        check_consistent_length(X, test)
        if np.asarray(test).dtype != bool:
            raise ValueError("test must be a table, or a boolean for each row of X")
        rows, test_rows = np.flatnonzero(~np.asarray(test)), np.flatnonzero(test)
        return _safe_indexing(X, rows), _safe_indexing(X, test_rows), rows

    def _like_training(self, X: TableLike) -> TableLike:
        """As scikit-learn does, matches columns by position when only one side has names."""
        X = _as_table(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if not hasattr(self, "feature_names_in_"):
            return np.asarray(X) if _is_frame(X) else X
        return X if _is_frame(X) else pd.DataFrame(X, columns=self.feature_names_in_)

    def _labels(self, X: TableLike, y: Any, rows: Any) -> Any:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        return check_array(y[rows], ensure_2d=False, dtype=None, input_name="y")

    def _keywords(self, **named: Any) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return {"seed": seed, **named, **(self.options or {})}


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
        self.method = method
        self.bound = bound
        self.options = options
        self.random_state = random_state

    def _weigh(self, X: TableLike, test: TableLike) -> tuple[TableLike, Any]:
        train, test, rows = self._split(X, test)
        self.result_ = None
        self.weights_ = np.ones(len(rows))
        if test is not None:
            keywords = self._keywords(method=self.method, bound=self.bound)
            self.result_ = mmd_dist.kmm(train, test, **keywords)
            self.weights_ = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))
            self.weights_[rows] = self.result_.weights
        return train, rows

    def fit(self, X: TableLike, y: Any = None, test: TableLike = None) -> "KernelMeanMatching":
        """Finds the weights. `y` is ignored."""
        self._weigh(X, test)
        return self


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self._unfitted(), method))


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

    def fit(self, X: TableLike, y: Any = None, test: TableLike = None) -> "_Weighted":
        """Finds the weights, and fits a clone of the estimator with them."""
        train, rows = self._weigh(X, test)
        estimator = clone(self._unfitted())
        keyword = (
            f"{estimator.steps[-1][0]}__sample_weight"
            if hasattr(estimator, "steps")
            else "sample_weight"
        )
        self.estimator_ = estimator.fit(
            train, self._labels(X, y, rows), **{keyword: self.weights_[rows]}
        )
        return self

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def predict(self, X: TableLike) -> Any:
        """The fitted estimator's predictions."""
        return self._fitted().predict(X)


class WeightedRegressor(RegressorMixin, _Weighted):
    """Fits `estimator` (by default LinearRegression) with the weights of KernelMeanMatching.

    The estimator, or the last step of a Pipeline, must take `sample_weight`.
    """

    _default = LinearRegression


class WeightedClassifier(ClassifierMixin, _Weighted):
    """Fits `estimator` (by default LogisticRegression) with the weights of KernelMeanMatching.

    The estimator, or the last step of a Pipeline, must take `sample_weight`.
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
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.options = options
        self.random_state = random_state

    def _encode(self, y: Any) -> Any:
        return y.astype(float)

    def fit(self, X: TableLike, y: Any, test: TableLike = None) -> "_Network":
        """Trains the network, which becomes `model_`."""
        train, test, rows = self._split(X, test)
        labels = self._encode(self._labels(X, y, rows))
        keywords = self._keywords(
            method=self.method,
            hidden=self.hidden,
            steps=self.steps,
            learning_rate=self.learning_rate,
        )
        # Under a name of their own, so that no feature is taken for them in a new table.
        target = pd.Series(labels, name="<y>")
        self.model_ = mmd_dist.train(
            train,
            train if test is None else test,
            target=target.to_frame(),
            task=self._task,
            **keywords,
        )
        return self

    def _new_rows(self, X: TableLike) -> TableLike:
        check_is_fitted(self, "model_")
        return self._like_training(X)


class NetworkRegressor(RegressorMixin, _Network):
    """A network from `mmd_dist.train` that predicts a number. None leaves a setting to it."""

    _task = "regression"

    def predict(self, X: TableLike) -> Any:
        """A number for each row."""
        rows = self._new_rows(X)
        return np.asarray(self.model_.predict(rows))


class NetworkClassifier(ClassifierMixin, _Network):
    """A network from `mmd_dist.train` that predicts a class. None leaves a setting to it."""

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
        return np.asarray(self.model_.predict_proba(rows))

    def predict(self, X: TableLike) -> Any:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
