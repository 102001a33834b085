"""A folder's weights are in the order in which pandas reads its rows."""

from pathlib import Path

import mmd_dist
import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")


def test_weights_follow_the_byte_order_of_the_parts_and_are_taken_back():
    random = np.random.default_rng(0)
    Path("a").mkdir()
    for k in range(12):
        pd.DataFrame({"x": random.normal(size=30).round(3)}).to_csv(f"a/p{k}.csv", index=False)
    rows = pd.concat(map(pd.read_csv, sorted(Path("a").iterdir())), ignore_index=True)
    test = pd.DataFrame({"x": random.normal(0.6, 1, 300)})
    weights = mmd_dist.kmm("a", test).weights
    np.testing.assert_array_equal(weights, mmd_dist.kmm(rows, test).weights)
    in_folder, in_frame = (mmd_dist.mmd(train, test, weights=weights) for train in ("a", rows))
    assert in_folder.summary["mmd2"] == in_frame.summary["mmd2"]
