"""Days of a model in production, for the tests of `monitor`."""

import numpy as np
import pandas as pd
from harness import summary
from scipy.special import expit

FILES = ("--train", "train.csv", "--test", "test.csv")
DAYS, MODEL = ("--windows", "at:day"), ("--target", "y", "--score", "p")


def days(seed, reference, later, size=100):
    """A day's rows share a shock in each number. The model is too sure, and blind to `kind`."""
    random = np.random.default_rng(seed)
    day = np.arange((reference + later) * size) // size
    numbers = random.normal(size=(len(day), 3)) + 0.3 * random.normal(size=(day[-1] + 1, 3))[day]
    rows = pd.DataFrame(numbers, columns=list("abc"))
    rows["kind"] = random.choice(["red", "green", "blue"], len(day))
    rows["at"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")
    rows["p"] = expit(2.5 * rows.a)
    rows["y"] = (random.logistic(size=len(day)) < rows.a * np.where(rows.kind == "red", 0.5, 2)) * 1
    return rows[day < reference].copy(), rows[day >= reference].copy()


def save(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)


def monitor(train, test, *flags, **options):
    save(train, test)
    return summary("monitor", *FILES, *flags, **options)
