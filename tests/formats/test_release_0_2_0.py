"""Files that version 0.2.0 wrote for the tables in 0.1.0/. Each records its command line. Never
regenerate them.
"""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import run

STORED = Path(__file__).parent / "0.2.0"


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_model_with_fences_predicts_what_it_did(ranks):
    """The rows have x3 within its fences, missing, and from just past them to past its bounds."""
    model = STORED / "fenced_model.h5"
    with h5py.File(model) as file:
        encoder = json.loads(file["encoder"][()])
    assert encoder["version"] == 2
    assert [column["name"] for column in encoder["columns"] if "fenced" in column] == ["x3"]
    rows = STORED / "fenced_rows.csv"
    run("predict", "--model", model, "--data", rows, "--out", "now.csv", ranks=ranks)
    then = pd.read_csv(STORED / "fenced_predictions.csv").prediction
    np.testing.assert_allclose(pd.read_csv("now.csv").prediction, then, atol=1e-4)
