import json

import h5py
import numpy as np
import pytest
from harness import stop_at_step, summary
from scipy.spatial.distance import cdist

SIGMA = 1.5
COMMAND = ["kmm", "--train", "x.npy", "--test", "y.npy", "--method", "landmark", "--sigma", SIGMA]
COMMAND += ["--scale", "none", "--out", "w.h5", "--save-model", "model.h5"]


def write(rows, shift, spread=1.0):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(rows, 3)), random.normal(shift, spread, (10000, 3))
    np.save("x.npy", x)
    np.save("y.npy", y)
    return x, y


def next_newton_step(x, y, ridge=1.0, bound=1000.0, own=1.0, holds_sum=True):
    """How much a float64 Newton step on the dual would change the weights, in root mean square."""
    with h5py.File("model.h5") as model, h5py.File("w.h5") as file:
        description = json.loads(model["description"][()])
        offsets = [column["offset"] for column in description["encoder"]["columns"]]
        points = model["landmarks"][:] + model["centre"][:] + np.array(offsets)
        alpha, weights = model["coefficients"][:], file["weights"][:]

    def features(rows):
        kernel = np.exp(-cdist(rows, points, "sqeuclidean") / (2 * SIGMA**2))
        return np.c_[kernel, np.ones(len(rows))][:, : len(points) + holds_sum]

    a, r = features(x), len(points)
    penalty = np.zeros((a.shape[1], a.shape[1]))
    penalty[:r, :r] = ridge * (features(points)[:, :r] + 3e-5 * np.eye(r))
    gradient = weights @ a + penalty[:, :r] @ alpha - len(x) * features(y).mean(axis=0)
    is_free = (weights > 0) & (weights < bound * own * (1 - 1e-9))
    hessian = a.T @ (a * (own * is_free)[:, None]) + penalty
    return np.sqrt(gradient @ np.linalg.solve(hessian, gradient) / len(x))


@pytest.mark.parametrize("ridge", [1e-3, 1e-5])
def test_a_small_ridge_converges(ridge):
    write(10000, 0.5)
    result = summary(*COMMAND[:7], "--ridge", ridge)
    assert result["solves"]["steps"] < 60
    assert result["mmd2_after"] < result["mmd2_before"] / 100


@pytest.mark.parametrize(
    ("shift", "options", "settings"),
    [
        (0.5, ["--bound", 3], {"bound": 3}),
        (0.5, ["--epsilon", 0.5], {"holds_sum": False}),
        (2.0, [], {}),
    ],
)
def test_a_table_that_starts_from_a_sample_reaches_the_optimum(shift, options, settings):
    x, y = write(400000, shift, 0.8)
    summary(*COMMAND, "--landmarks", 24, *options)
    assert next_newton_step(x, y, **settings) < 3e-4


def test_it_does_so_under_row_weights_and_stops():
    x, y = write(400000, 0.3)
    own = np.exp(-0.5 * x[:, 0]) * (x[:, 1] < 2.5)
    np.save("own.npy", own)
    command = [*COMMAND, "--landmarks", 24, "--train-weights", "own.npy", "--checkpoint", "c.h5"]
    for step in (2, 3):
        stop_at_step(step, *command)
    summary(*command, ranks=3)
    assert next_newton_step(x, y, own=own / own.mean()) < 3e-4
