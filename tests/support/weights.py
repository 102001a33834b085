"""The weighting problem in NumPy and cvxopt, to hold the program against."""

import h5py
import numpy as np
from harness import summary


def write_matrix(path, values):
    with h5py.File(path, "w") as file:
        file["data"] = values


def read_weights(path="weights.h5"):
    with h5py.File(path) as file:
        return file["weights"][:]


def weigh(train, test, *flags, **options):
    """Runs kmm in the current folder, and returns the weights and the summary."""
    write_matrix("train.h5", train)
    write_matrix("test.h5", test)
    result = summary("kmm", *TABLES, "--out", "weights.h5", *flags, **options)
    return read_weights(), result


TABLES = ("--train", "train.h5", "--test", "test.h5")
GAUSSIAN = ("--kernel", "gaussian")


def shifted_tables(n_train=300, n_test=400, width=4, shift=0.5, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n_train, width)), random.normal(shift, size=(n_test, width))


def standardise(train, test):
    """As --scale standard does: pooled statistics, and 0 and 1 for a column of two values."""
    pooled = np.vstack([train, test]).astype(float)
    low, high = pooled.min(0), pooled.max(0)
    two_values = ((pooled == low) | (pooled == high)).all(0)
    scale = np.where(two_values, high - low, pooled.std(0))
    scaled = (pooled - pooled.mean(0)) / np.where(scale > 0, scale, 1)
    return scaled[: len(train)], scaled[len(train) :]


def gaussian(x, y, sigmas):
    distances = (x**2).sum(1)[:, None] + (y**2).sum(1) - 2 * x @ y.T
    return sum(np.exp(-np.maximum(distances, 0) / (2 * sigma**2)) for sigma in sigmas)


def gram_and_kappa(train, test, sigmas):
    return gaussian(train, train, sigmas), len(train) * gaussian(train, test, sigmas).mean(1)


def objective(gram, kappa, weights, ridge=0):
    return weights @ gram @ weights / 2 - kappa @ weights + ridge / 2 * ((weights - 1) ** 2).sum()


def solve_with_cvxopt(gram, kappa, bound, epsilon, ridge=0, dense=False, **options):
    """`dense` states the constraints as one dense matrix, as adapt does."""
    import cvxopt

    n = len(kappa)
    identity = cvxopt.spmatrix(1.0, range(n), range(n))
    ones = cvxopt.matrix(1.0, (1, n))
    rows, limits = [-identity, identity], [np.zeros(n), np.full(n, float(bound))]
    equality = (ones, cvxopt.matrix(float(n)))
    if epsilon > 0:
        rows += [ones, -ones]
        limits += [[n * (1 + epsilon), -n * (1 - epsilon)]]
        equality = ()
    solution = cvxopt.solvers.qp(
        cvxopt.matrix(gram + ridge * np.eye(n)),
        cvxopt.matrix(-kappa - ridge),
        cvxopt.matrix(cvxopt.sparse(rows)) if dense else cvxopt.sparse(rows),
        cvxopt.matrix(np.concatenate(limits)),
        *equality,
        options={"show_progress": False, **options},
    )
    assert solution["status"] == "optimal"
    return np.array(solution["x"]).ravel()
