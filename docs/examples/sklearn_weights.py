"""Fits a scikit-learn model with the weights from mmd_dist.

mmd_dist generate gaussian --with-target --width 2 --out data
mmd_dist kmm --train data/train.h5 --test data/test.h5 --target y --out data/weights.h5
python3 sklearn_weights.py data
"""

import sys
from pathlib import Path

import h5py
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Returns the features and the target."""
    with h5py.File(path) as file:
        values = file["data"][:]
        target = list(file["data"].attrs["columns"]).index("y")
    return np.delete(values, target, axis=1), values[:, target]


def main(folder: Path) -> None:
    train_x, train_y = read_table(folder / "train.h5")
    test_x, test_y = read_table(folder / "test.h5")
    with h5py.File(folder / "weights.h5") as file:
        weights = file["weights"][:]

    for name, sample_weight in [("unweighted", None), ("weighted", weights)]:
        model = LinearRegression().fit(train_x, train_y, sample_weight=sample_weight)
        print(f"Test MSE, {name}: {mean_squared_error(test_y, model.predict(test_x)):.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
