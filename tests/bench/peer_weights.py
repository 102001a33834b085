"""peer_weights.py NAME SIGMA: one peer's weights for train.npy and test.npy, in its own process.

Each function imports its library and returns the work to be timed.
"""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np


def adapt(train, test, sigma):
    from adapt.instance_based import KMM

    return lambda: KMM(gamma=1 / (2 * sigma**2), verbose=0, random_state=0).fit_weights(train, test)


def skada(train, test, sigma):
    from skada import KMMReweightAdapter

    rows, domain = np.vstack([train, test]), np.repeat([1, -2], [len(train), len(test)])
    # Unsmoothed, its weights have about ten times the error.
    adapter = KMMReweightAdapter(gamma=1 / (2 * sigma**2), smooth_weights=True)

    def weigh():
        adapter.fit(rows, sample_domain=domain)
        return adapter.compute_weights(rows, sample_domain=domain)[: len(train)]

    return weigh


def densratio(train, test, sigma):
    from densratio import densratio

    grid = {"sigma_range": [sigma / 2, sigma, 2 * sigma], "lambda_range": [1e-3, 1e-2, 1e-1]}
    np.random.seed(0)
    return lambda: densratio(
        test, train, **grid, kernel_num=100, verbose=False
    ).compute_density_ratio(train)


def odds(model, train, test, folds):
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    rows, is_test = np.vstack([train, test]), np.repeat([0, 1], [len(train), len(test)])
    if folds:
        splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
        p = cross_val_predict(model, rows, is_test, cv=splitter, method="predict_proba")[
            : len(train)
        ]
    else:
        p = model.fit(rows, is_test).predict_proba(train)
    return np.minimum(p[:, 1] / np.maximum(p[:, 0], 1e-12) * len(train) / len(test), 1000)


def logistic(train, test, sigma):
    from sklearn.linear_model import LogisticRegression

    return lambda: odds(LogisticRegression(max_iter=300), train, test, folds=0)


def boosting(train, test, sigma):
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Trees fit their own rows too well, so each row's odds come from a model that never saw it.
    return lambda: odds(HistGradientBoostingClassifier(random_state=0), train, test, folds=2)


def pytorch(train, test, sigma):
    """Our default problem, by accelerated projected gradient on a stored Gram matrix."""
    import torch

    x, y = torch.tensor(train, dtype=torch.float32), torch.tensor(test, dtype=torch.float32)

    def kernel(a, b):
        return torch.cdist(a, b).square_().mul_(-1 / (2 * sigma**2)).exp_()

    def project(v):
        ordered = v.sort(descending=True).values
        return (v - ((ordered.cumsum(0) - len(v)) / torch.arange(1, len(v) + 1)).max()).clamp(min=0)

    def solve():
        gram = kernel(x, x)
        kappa = len(x) * torch.cat([kernel(part, y).mean(1) for part in x.split(64)])
        largest = float(gram.sum(1).max()) + 1
        momentum = (largest**0.5 - 1) / (largest**0.5 + 1)
        beta = ahead = torch.ones(len(x))
        for _ in range(300):
            last, beta = beta, project(ahead - (gram @ ahead - kappa + ahead - 1) / largest)
            ahead = beta + momentum * (beta - last)
        return beta.numpy()

    return solve


def keops(train, test, sigma):
    """A ratio of kernel density estimates: two passes, where an iterative KMM needs hundreds."""
    from pykeops.numpy import LazyTensor

    x, y = (np.ascontiguousarray(table / sigma * 2, dtype=np.float32) for table in (train, test))

    def density(a, b):
        distances = ((LazyTensor(a[:, None]) - LazyTensor(b[None])) ** 2).sum(-1)
        return (-distances / 2).exp().sum(1).ravel() / len(b)

    density(x[:9], y[:9])
    return lambda: density(x, y) / density(x, x)


if __name__ == "__main__":
    name, sigma = sys.argv[1], float(sys.argv[2])
    work = globals()[name](np.load("train.npy"), np.load("test.npy"), sigma)
    start = time.perf_counter()
    np.save("peer.npy", work())
    seconds = time.perf_counter() - start
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    Path("peer.json").write_text(json.dumps({"wall": seconds, "peak_bytes_per_rank": peak}))
