"""Tables of many categories beside one shifted number, with their true weights."""

import numpy as np
import pandas as pd

PAIR = ("--train", "train.csv", "--test", "test.csv")
SHIFT = 0.6


def categories(rows, columns, levels, seed=0, shifted=None):
    """x is shifted, and so is the category of that number. Returns the tables and true weights."""
    random = np.random.default_rng(seed)
    shares = np.exp(random.normal(0, 0.6, levels))
    shares /= shares.sum()
    codes = random.integers(levels, size=(2, rows, columns))
    x = random.normal([[0], [SHIFT]], size=(2, rows)).round(4)
    truth = np.exp(SHIFT * x[0])
    if shifted is not None:
        codes[1, :, shifted] = random.choice(levels, rows, p=shares)
        truth *= shares[codes[0, :, shifted]]
    tables = [pd.DataFrame(np.char.add("k", side.astype(str))).add_prefix("c") for side in codes]
    return tables[0].assign(x=x[0]), tables[1].assign(x=x[1]), truth / truth.mean()


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


def error(weights, truth):
    return np.mean((weights - truth) ** 2) / truth.var()
