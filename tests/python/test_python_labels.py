"""Labels and outcomes that are passed as data beside their table."""

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from python_support import pair

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
QUICK = {"arch": "trees", "fail_on": "never", "keep_report": False}
FORMS = {
    "logarithm": lambda frame: np.log(frame.y),
    "frame": lambda frame: frame[["y"]],
    "array": lambda frame: frame.y.to_numpy(),
    "column": lambda frame: frame[["y"]].to_numpy("f4"),
    "list": lambda frame: frame.y.tolist(),
    "threshold": lambda frame: frame.y > 4,
    "band": lambda frame: frame.y.between(3.5, 4.5),
    "bands": lambda frame: pd.cut(frame.y, 3, labels=["low", "middle", "high"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_that_follow_from_a_column_are_refused_until_it_is_named(form):
    train, test = pair()
    labels = FORMS[form](train)
    with pytest.raises(mmd_dist.InputError, match="follows from train's column 'y'"):
        mmd_dist.train(train, test, target=labels, **QUICK)
    mmd_dist.train(train, test, target=labels, drop="y", **QUICK).predict(test.drop(columns="y"))
    mmd_dist.train(train, test, target=labels, keep=["y"], **QUICK)


def test_the_same_holds_for_recoded_text_and_for_other_libraries():
    train, test = pair()
    with pytest.raises(mmd_dist.InputError, match="column 'city'"):
        mmd_dist.train(train, test, target=train.city == "Oslo", **QUICK)
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    arrow = pa.Table.from_pandas(train, preserve_index=False)
    polars = pl.from_arrow(arrow)
    for table, labels in (
        (arrow, arrow["y"]),
        (arrow, arrow.select(["y"])),
        (polars, polars["y"].log()),
    ):
        with pytest.raises(mmd_dist.InputError, match="column 'y'"):
            mmd_dist.train(table, table, target=labels, **QUICK)


def test_labels_that_only_inherit_a_features_name_are_taken():
    train, test = (frame.drop(columns="y") for frame in pair())
    labels = train.age + np.random.default_rng(0).normal(0, 3, len(train))
    for target in labels, labels > 40:
        assert target.name == "age"
        mmd_dist.train(train, test, target=target, **QUICK)


def test_an_outcome_may_be_a_series_or_have_a_comma_in_its_name():
    train, test = (frame.rename(columns={"y": "y, kg"}) for frame in pair())
    forms = ["y, kg"], "y, kg", train["y, kg"]
    found = [mmd_dist.kmm(train, test, outcome=form).estimates.estimate["y, kg"] for form in forms]
    assert found[0] == found[1] == found[2]
