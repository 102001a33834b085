"""What install.sh runs with an installed package, which has only NumPy and pandas beside it."""

import subprocess
import sys
from pathlib import Path

import mmd_dist
import numpy as np
import pandas as pd

random = np.random.default_rng(0)
train, test = (
    pd.DataFrame({"x": random.normal(mean, 1, 1000), "kind": random.choice(["a", "b"], 1000)})
    for mean in (0, 0.5)
)
train.index += 100
result = mmd_dist.kmm(train, test, out="weights.parquet")

assert Path(mmd_dist.__file__).is_relative_to(sys.prefix)
assert result.weights.index.equals(train.index)
assert abs(np.average(train.x, weights=result.weights) - test.x.mean()) < 0.1
from_file = mmd_dist.mmd(train, test, weights="weights.parquet").summary["mmd2"]
assert from_file == mmd_dist.mmd(train, test, weights=result.weights).summary["mmd2"]
mmd_dist.kmm(train, test, save_model="model.h5")
np.testing.assert_allclose(mmd_dist.load("model.h5").predict(train), result.weights, atol=1e-2)
assert mmd_dist.kmm(train, test, jobs=2).weights.equals(result.weights)
subprocess.run(
    [Path(sys.prefix, "bin/mmd_dist"), "inspect", "weights.parquet", "--jobs=2"],
    check=True,
    stdout=subprocess.DEVNULL,
)
