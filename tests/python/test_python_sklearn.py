"""The estimators, by scikit-learn's own checks and on a shift that they must correct."""

import numpy as np
import pytest
from mmd_dist.sklearn import (
    KernelMeanMatching,
    NetworkClassifier,
    NetworkRegressor,
    WeightedClassifier,
    WeightedRegressor,
)
from python_support import pair
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"steps": 200, "hidden": (16,), "learning_rate": 0.02}


@pytest.mark.parametrize(
    "estimator",
    [
        KernelMeanMatching(),
        WeightedRegressor(),
        WeightedClassifier(),
        NetworkRegressor(**SMALL),
        NetworkClassifier(**SMALL),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_checks_of_scikit_learn(estimator):
    check_estimator(estimator)


def curve():
    """A line fits it well only near the rows that it was fitted to."""
    random = np.random.default_rng(3)
    x = np.concatenate([random.normal(0, 1, (600, 1)), random.normal(1, 0.4, (300, 1))])
    return x * 50, x[:, 0] ** 2 + random.normal(0, 0.1, 900), np.arange(900) >= 600


def test_a_pipeline_takes_the_test_rows_through_its_steps():
    x, y, is_test = curve()
    unlabelled = np.where(is_test, np.nan, y)
    plain = LinearRegression().fit(x[~is_test], y[~is_test])
    weighted = make_pipeline(StandardScaler(), WeightedRegressor())
    weighted.fit(x, unlabelled, weightedregressor__test=is_test)
    network = make_pipeline(StandardScaler(), NetworkRegressor(method="weighted", **SMALL))
    network.fit(x, unlabelled, networkregressor__test=is_test)
    assert plain.score(x[is_test], y[is_test]) < 0.3
    assert weighted.score(x[is_test], y[is_test]) > 0.8 < network.score(x[is_test], y[is_test])
    by_table = KernelMeanMatching().fit(x[~is_test], test=x[is_test]).weights_
    np.testing.assert_allclose(weighted[-1].weights_, [*by_table, *np.zeros(300)], atol=0.02)


def test_a_grid_search_on_a_frame_with_text_and_missing_cells():
    train, test = pair()
    labels, expected = (np.where(frame.pop("y") > 4.2, "old", "young") for frame in (train, test))
    search = GridSearchCV(NetworkClassifier(**SMALL), {"method": ["baseline", "mask"]}, cv=KFold(2))
    search.fit(train, labels, test=test)
    assert search.score(test, expected) > 0.8
    assert list(search.best_estimator_.feature_names_in_) == list(train.columns)
