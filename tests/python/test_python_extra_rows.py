"""A frame or an array with rows that are not data gets a result for each of its rows."""

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from mmd_dist.sklearn import NetworkRegressor
from python_support import run_script

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(shift):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.gamma(4 + shift, 1, (200, 3)), columns=["x", "z", "y"])


def weights(train, test):
    return np.asarray(mmd_dist.kmm(train, test, keep_report=False).weights)


def test_empty_rows_and_a_total_get_no_weight():
    train, test = table(0), table(0.5)
    messy = train.reindex([*range(50), -1, *range(50, 200)])
    clean = weights(train.to_numpy(), test.to_numpy())
    assert np.array_equal(weights(messy.to_numpy(), test.to_numpy()), np.insert(clean, 50, 0))
    messy.loc["Total"] = messy.sum()
    assert np.array_equal(weights(messy, test), np.insert(weights(train, test), [50, 200], 0))


def test_an_estimator_predicts_every_row():
    rows = table(0).reindex(range(201))
    estimator = NetworkRegressor(steps=5).fit(rows[["x", "z"]][:200], rows.y[:200])
    assert np.isfinite(estimator.predict(rows[["x", "z"]])).all()
    predictions = estimator.model_.predict(rows[["x", "z"]])
    assert list(np.flatnonzero(predictions.isna())) == [200]


def test_each_rank_gets_the_places_of_its_own_rows():
    run_script(
        """
        import mmd_dist, numpy as np, pandas as pd
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
        train, test = np.random.default_rng(0).normal(size=(2, 1500, 2))
        train[100:1300], test = np.nan, test[:300]
        alone = mmd_dist.kmm(train[~np.isnan(train[:, 0])], test).weights
        expected = np.array_split(np.insert(alone, [100] * 1200, 0), comm.size)[comm.rank]
        own = [np.array_split(rows, comm.size)[comm.rank] for rows in (train, test)]
        for form in np.asarray, pd.DataFrame:
            found = mmd_dist.kmm(*map(form, own), comm=comm).weights
            assert np.array_equal(found, expected)
        """,
        ranks=3,
    )
