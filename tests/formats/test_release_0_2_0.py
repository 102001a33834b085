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
from learned import LearnedModel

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


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_learned_model_with_codes_and_fences_weighs_as_it_did(ranks):
    model = STORED / "coded_learned_model.h5"
    columns = LearnedModel(model).columns
    assert any(c.get("coded") for c in columns) and any("fenced" in c for c in columns)
    rows = STORED.parent / "0.1.0" / "extreme_train.csv"
    run("predict", "--model", model, "--data", rows, "--out", "now.csv", ranks=ranks)
    then = pd.read_csv(STORED / "coded_learned_weights.csv").weight
    assert then.std() > 0.2
    np.testing.assert_allclose(pd.read_csv("now.csv").weight, then, rtol=1e-3, atol=1e-4)
