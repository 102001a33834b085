"""A pair of tables with known weights, and the ways in which real files spoil one."""

import numpy as np
import pandas as pd
from harness import summary

PAIR = ["--train", "a.csv", "--test", "b.csv"]
SHIFT = 0.6


def clean_pair(random, rows=1500):
    """Only x moves, so the true weights are exp(0.6 x), and the mean of y goes from 10 to 11.2."""

    def table(centre):
        frame = pd.DataFrame(
            {
                "x": random.normal(centre, 1, rows),
                "z": random.normal(size=rows).round(1),
                "town": random.choice(["Malmö", "São Paulo", "New York"], rows),
                "member": random.random(rows) < 0.4,
            }
        )
        return frame.assign(y=10 + 2 * frame.x + frame.z**2 - 1 + random.normal(size=rows))

    return table(0), table(SHIFT)


def write(train, test):
    train.to_csv("a.csv", index=False)
    test.to_csv("b.csv", index=False)


def weigh(train, test, *flags, **options):
    write(train, test)
    result = summary("kmm", *PAIR, "--outcome", "y", "--out", "w.csv", *flags, **options)
    return pd.read_csv("w.csv").weight.to_numpy(), result


def nmse(weights, x):
    true = np.exp(SHIFT * np.asarray(x))
    return np.mean((weights / weights.mean() - true / true.mean()) ** 2)


def left_out(result):
    return {column["column"]: column["reason"] for column in result["inputs"]["left_out"]}


def fill_values(result):
    return {column["column"]: column["values"] for column in result["inputs"]["fill_values"]}
