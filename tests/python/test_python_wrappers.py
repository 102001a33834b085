"""Whatever lies between the caller and an estimator, `test` arrives like X or is refused."""

from concurrent.futures import ThreadPoolExecutor

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_backend
from mmd_dist.sklearn import KernelMeanMatching, NetworkRegressor, WeightedRegressor
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")

random = np.random.default_rng(8)
X, NEW = random.normal(3, 1, (150, 2)), random.normal([3.4, 3], 0.8, (100, 2))
Y = X**2
WEIGHTS = mmd_dist.kmm(X, NEW).weights


def scaled(model, **settings):
    return make_pipeline(StandardScaler(**settings), model)


def search(model, grid):
    return GridSearchCV(model, grid, cv=KFold(2), error_score="raise")


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_refuse_only_a_table_that_missed_a_step(backend):
    def outputs(jobs=None):
        return MultiOutputRegressor(WeightedRegressor(), n_jobs=jobs)

    with parallel_backend(backend, n_jobs=2):
        with pytest.raises(ValueError, match="workers of a MultiOutputRegressor"):
            scaled(outputs()).fit(X, Y, multioutputregressor__test=NEW)
        # These estimators come from the grid, and most tasks are handed out after the first ends.
        late = search(MultiOutputRegressor(Ridge()), {"estimator": [WeightedRegressor()] * 4})
        with pytest.raises(ValueError, match=r"(?s)All the 8 fits failed.*workers of a Grid"):
            scaled(late.set_params(error_score=np.nan)).fit(X, Y, gridsearchcv__test=NEW)
        alone = MultiOutputRegressor(scaled(WeightedRegressor()))
        alone.fit(X, Y, weightedregressor__test=NEW)
        around = search(scaled(outputs(1)), {"standardscaler__with_std": [True] * 3})
        scores = around.fit(X, Y, multioutputregressor__test=NEW).cv_results_["mean_test_score"]
        forest = WeightedRegressor(RandomForestRegressor(4, n_jobs=2))
        search(scaled(forest), {}).fit(X, Y[:, 0], weightedregressor__test=NEW)
    serial = clone(around).fit(X, Y, multioutputregressor__test=NEW)
    np.testing.assert_allclose(scores, serial.best_score_)
    for fitted in [alone.estimators_[0][-1], around.best_estimator_[-1].estimators_[1]]:
        np.testing.assert_allclose(fitted.weights_, WEIGHTS, atol=0.01)


class Reversing(BaseEstimator):
    def __init__(self, in_thread=False):
        self.in_thread = in_thread

    def fit(self, X, y, **params):
        X, self.inner_ = X[:, ::-1], KernelMeanMatching()
        if self.in_thread:
            with ThreadPoolExecutor() as pool:
                pool.submit(self.inner_.fit, X, **params).result()
        else:
            self.inner_.fit(X, **params)
        return self


class ReversingBoth(Reversing):
    def fit(self, X, y, test):
        self.inner_ = KernelMeanMatching().fit(X[:, ::-1], test=test[:, ::-1])
        return self


def test_a_wrapper_that_may_change_columns_is_refused():
    for wrapper in [Reversing(), Reversing(in_thread=True)]:
        with pytest.raises(ValueError, match="Reversing may change the columns"):
            wrapper.fit(X, Y, test=NEW)
    with pytest.raises(ValueError, match="RegressorChain may change the columns"):
        RegressorChain(WeightedRegressor()).fit(X, Y, test=NEW)
    with pytest.raises(ValueError, match="test was replaced"):
        scaled(ReversingBoth()).fit(X, Y, reversingboth__test=NEW)
    marked = Reversing().fit(np.vstack([X, NEW]), None, test=np.arange(250) >= 150)
    for fitted in [marked, ReversingBoth().fit(X, Y, test=NEW)]:
        np.testing.assert_allclose(fitted.inner_.weights_[:150], WEIGHTS, atol=0.01)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_a_step_that_works_in_place_leaves_test_alone(form):
    new = form(NEW.copy())
    fitted = search(scaled(WeightedRegressor(), copy=False), {})
    fitted.fit(form(X.copy()), Y[:, 0], weightedregressor__test=new)
    np.testing.assert_array_equal(new, NEW)
    np.testing.assert_allclose(fitted.best_estimator_[-1].weights_, WEIGHTS, atol=0.01)


@pytest.mark.parametrize(
    "labels", [["row", "a", "b"], [7, 0, 1], [("k", "row"), ("v", "a"), ("v", "b")], None], ids=str
)
def test_a_row_id_is_left_out_unless_it_is_kept(labels):
    def table(values, first):
        values = np.column_stack([first + np.arange(len(values)), values])
        return values if labels is None else pd.DataFrame(values, columns=pd.Index(labels))

    old, new, keep = table(X, 1), table(NEW, 151), [labels[0] if labels else 0]
    assert mmd_dist.kmm(old, new).weights.tolist() == WEIGHTS.tolist()
    assert len(mmd_dist.mmd(old, new, keep=keep).balance) == 3
    assert mmd_dist.kmm(old, new, cluster=keep[0]).summary["clusters"]["test"]["found"] == "named"
    kept = mmd_dist.kmm(old, new, keep=keep, fail_on="never")
    assert len(kept.balance) == 3 and kept.verdict["grade"] == "poor"
    weighted = WeightedRegressor(options={"keep": keep}).fit(old, Y[:, 0], test=new)
    assert weighted.weights_.tolist() == kept.weights.tolist()
    weighted = WeightedRegressor().fit(old, Y[:, 0], test=new)
    assert weighted.weights_.tolist() == WEIGHTS.tolist()
    assert weighted.n_features_in_ == 3 and weighted.predict(new).shape == (100,)
    for options in [None, {"keep": keep}]:
        network = NetworkRegressor("baseline", (4,), 30, options=options)
        predicted = network.fit(old, Y[:, 0], test=new).predict(new)
        assert network.n_features_in_ == 3
        assert (predicted == network.predict(table(NEW, 1))).all() == (options is None)
