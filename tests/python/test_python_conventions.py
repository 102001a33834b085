"""The estimators among scikit-learn's frames, folds, Pipelines and searches."""

import pickle

import mmd_dist
import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_backend
from mmd_dist.sklearn import (
    KernelMeanMatching,
    NetworkClassifier,
    NetworkRegressor,
    WeightedClassifier,
    WeightedRegressor,
)
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_predict,
    cross_validate,
    permutation_test_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
HAS_ROUTING = "enable_metadata_routing" in sklearn.get_config()
PARAMS = "params" if HAS_ROUTING else "fit_params"
ROWS = 200
QUICK = {"method": "baseline", "steps": 30, "hidden": (4,)}

random = np.random.default_rng(5)
X, NEW = ((random.normal(size=(ROWS, 3)) + [shift, 0, 0]) * [1, 10, 100] for shift in (0, 0.7))
Y = X[:, 0] ** 2
WEIGHTS = mmd_dist.kmm(X, NEW).weights


@pytest.fixture(
    params=[False, True][: 1 + HAS_ROUTING], ids=["prefixes", "routing"][: 1 + HAS_ROUTING]
)
def key(request):
    """Spells the argument test of a step, in each of the ways that this scikit-learn has."""
    with sklearn.config_context(**{"enable_metadata_routing": True} if request.param else {}):
        yield lambda *steps: "test" if request.param else "__".join([*steps, "test"])


def frame(values, labels):
    return pd.DataFrame(values, columns=labels)


@pytest.mark.parametrize(
    ("labels", "new_labels"),
    [
        ([2, 0, 1], [2, 0, 1]),
        ([1, 2, 3], [0, 1, 2]),
        ([2, 0, 1], None),
        (None, ["2", "0", "1"]),
        (["a", "b", "c"], [2, 0, 1]),
        (["a", 1, 0.5], [0.5, 1, "a"]),
        (["a", "a", "b"], ["a", "a", "b"]),
        (pd.MultiIndex.from_tuples([("a", 1), ("a", 0), ("b", 0)]), None),
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_columns_without_names_are_matched_by_position(labels, new_labels):
    old = X if labels is None else frame(X, labels)
    new = NEW if new_labels is None else frame(NEW, new_labels)
    np.testing.assert_allclose(KernelMeanMatching().fit(old, test=new).weights_, WEIGHTS, atol=1e-3)
    network = pickle.loads(pickle.dumps(NetworkRegressor(**QUICK).fit(old, Y)))
    expected = NetworkRegressor(**QUICK).fit(X, Y).predict(NEW)
    np.testing.assert_allclose(network.predict(new), expected, rtol=1e-4)


def test_columns_with_names_are_matched_by_name_and_checked():
    old, new = frame(X, list("abc")), frame(NEW, list("abc"))
    for estimator in [WeightedRegressor(), NetworkRegressor(**QUICK)]:
        estimator.fit(old, Y, test=new[list("cab")])
        assert (estimator.predict(new) == clone(estimator).fit(old, Y, test=new).predict(new)).all()
        for call in [estimator.predict, lambda new, e=estimator: e.fit(old, Y, test=new)]:
            with pytest.raises(ValueError, match=r"unseen at fit time:\n- d\n.*missing:\n- c"):
                call(frame(NEW, list("abd")))
    network = NetworkRegressor(**QUICK).fit(old, Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert (network.predict(NEW) == network.predict(new[list("bca")])).all()


def test_options_name_columns_by_any_label_and_types_survive():
    old, new = (frame(values, [2, 0, 1]) for values in (X, NEW))
    old[7] = new[7] = pd.Categorical(np.arange(ROWS) % 3)
    fitted = KernelMeanMatching(options={"drop": [0], "id": 1, "min-ess": 0.1}).fit(old, test=new)
    types = fitted.result_.balance["type"].to_dict()
    assert types.keys() == {"2", "7"} and types["2"] != types["7"]
    labels = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")])
    old, new = frame(X, labels), frame(NEW, labels)
    result = mmd_dist.kmm(old, new, target=("a", "y"), drop=("b", "x"), scale=["minmax"])
    assert list(result.balance.index) == ["a_x"]
    with pytest.raises(mmd_dist.InputError, match="id takes one value, not 2"):
        mmd_dist.kmm(X, NEW, id=[0, 1])


def sizes(estimator):
    return [estimator.result_.summary[name] for name in ("n_train", "n_test")]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_test_table_as_long_as_x_is_whole_in_every_fold(jobs, key):
    def test_rows(estimator, *_):
        return sizes(estimator)[1]

    with parallel_backend("threading", n_jobs=jobs):
        given = {"cv": KFold(2), PARAMS: {key(): NEW}}
        folds = cross_validate(WeightedRegressor(), X, Y, return_estimator=True, **given)
        search = GridSearchCV(WeightedRegressor(), {"bound": [9]}, cv=KFold(2), scoring=test_rows)
        search.fit(X, Y, **{key(): NEW})
        predicted = cross_val_predict(WeightedRegressor(), X, Y, **given)
        score, [permuted], _ = permutation_test_score(
            WeightedRegressor(), X, Y, n_permutations=1, scoring=test_rows, **given
        )
    assert [sizes(fold) for fold in folds["estimator"]] == [[ROWS // 2, ROWS]] * 2
    assert search.best_score_ == score == permuted == ROWS
    expected = WeightedRegressor().fit(X[100:], Y[100:], test=NEW).predict(X[:100])
    assert predicted[:100].tolist() == expected.tolist()


def test_cross_validation_refuses_to_score_marked_rows():
    given = {PARAMS: {"test": np.arange(ROWS) % 2 == 0}, "error_score": "raise"}
    with pytest.raises(ValueError, match="holds out rows that test marks"):
        cross_validate(WeightedRegressor(), X, Y, cv=KFold(2), **given)


def test_a_test_table_goes_through_the_earlier_steps(key):
    def steps():
        return StandardScaler(), "passthrough", PCA(2)

    def expected(rows):
        front = make_pipeline(*steps()).fit(X[rows])
        return mmd_dist.kmm(front.transform(X[rows]), front.transform(NEW)).weights

    flat = make_pipeline(*steps(), WeightedRegressor())
    flat.fit(X, Y, **{key("weightedregressor"): NEW})
    nested = make_pipeline(*steps()[:2], make_pipeline(steps()[2], WeightedRegressor()))
    nested.fit(X, Y, **{key("pipeline", "weightedregressor"): NEW})
    search = GridSearchCV(WeightedRegressor(), {"bound": [1000]}, cv=KFold(2), error_score="raise")
    round_search = make_pipeline(*steps(), search).fit(X, Y, **{key("gridsearchcv"): NEW})
    for fitted in [flat[-1], nested[-1][-1], round_search[-1].best_estimator_]:
        np.testing.assert_allclose(fitted.weights_, expected(slice(None)), atol=0.01)
    if key("step") == "test" and hasattr(flat, "transform_input"):
        flat.set_params(transform_input=["test"])
    given = {PARAMS: {key("weightedregressor"): NEW}, "return_estimator": True}
    first = cross_validate(flat, X, Y, cv=KFold(2), **given)["estimator"][0]
    np.testing.assert_allclose(first[-1].weights_, expected(slice(100, None)), atol=0.01)


def test_workers_that_cannot_see_the_earlier_steps_refuse(key):
    search = GridSearchCV(WeightedRegressor(), {"bound": [9]}, cv=KFold(2), error_score="raise")
    pipeline = make_pipeline(FunctionTransformer(np.arcsinh), search)
    with parallel_backend("threading", n_jobs=2), pytest.raises(ValueError, match="n_jobs=1"):
        pipeline.fit(X, Y, **{key("gridsearchcv"): NEW})


def test_the_weights_reach_the_model_inside_pipelines_and_searches(key):
    def nested(model):
        return make_pipeline(StandardScaler(), make_pipeline(FunctionTransformer(), model))

    scaled = StandardScaler().fit_transform(X)
    expected = Ridge().fit(scaled, Y, sample_weight=WEIGHTS).predict(scaled)
    assert np.abs(expected - Ridge().fit(scaled, Y).predict(scaled)).max() > 1
    ridge = Ridge().set_fit_request(sample_weight=True) if key("step") == "test" else Ridge()
    for inner in [
        nested(Ridge()),
        nested(ridge),
        nested(GridSearchCV(Ridge(), {"alpha": [1]}, cv=2)),
        GridSearchCV(nested(Ridge()), {"pipeline__ridge__alpha": [1]}, cv=2),
        TransformedTargetRegressor(nested(Ridge())),
    ]:
        found = WeightedRegressor(inner).fit(X, Y, test=NEW).predict(X)
        np.testing.assert_allclose(found, expected, atol=1e-8)
    classifier = WeightedClassifier(nested(LogisticRegression())).fit(X, Y > 1, test=NEW)
    expected = LogisticRegression().fit(scaled, Y > 1, sample_weight=WEIGHTS).predict_proba(scaled)
    np.testing.assert_allclose(classifier.predict_proba(X), expected, atol=1e-8)
    with pytest.raises(ValueError, match="KNeighborsRegressor takes no sample_weight"):
        WeightedRegressor(nested(KNeighborsRegressor())).fit(X, Y)


def test_rows_keep_their_own_weights_and_margins_need_no_test():
    own = random.uniform(0.5, 2, ROWS)
    found = KernelMeanMatching().fit(X, test=NEW, sample_weight=own).weights_
    assert found.tolist() == mmd_dist.kmm(X, NEW, train_weights=own).weights.tolist()
    margins = pd.DataFrame({"column": ["0"], "level": [None], "value": [0.5]})
    found = KernelMeanMatching(options={"margins": margins}).fit(X).weights_
    assert np.average(X[:, 0], weights=found) == pytest.approx(0.5, abs=1e-4)


def test_many_classes_keep_their_order():
    labels = np.repeat(list("lkjihgfedcba"), 20)
    places = np.repeat(np.eye(12), 20, axis=0) + random.normal(0, 0.01, (240, 12))
    network = NetworkClassifier(method="baseline", steps=150, learning_rate=0.05, hidden=(24,))
    assert network.fit(places, labels).score(places, labels) > 0.95


def test_a_poor_verdict_raises_from_a_function_and_warns_from_an_estimator():
    far = NEW + [9, 0, 0]
    with pytest.raises(mmd_dist.VerdictError) as caught:
        mmd_dist.kmm(X, far)
    held = pickle.loads(pickle.dumps(caught.value)).result
    assert held.verdict["grade"] == "poor"
    assert held.weights.tolist() == mmd_dist.kmm(X, far, fail_on="never").weights.tolist()
    with pytest.warns(mmd_dist.ShiftWarning, match="the verdict is poor"):
        assert WeightedRegressor().fit(X, Y, test=far).weights_.tolist() == held.weights.tolist()
    with pytest.raises(mmd_dist.VerdictError):
        WeightedRegressor(options={"fail_on": "poor"}).fit(X, Y, test=far)
