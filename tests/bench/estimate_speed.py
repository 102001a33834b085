"""The time of the estimates beside that of the rest of the command, as rows and outcomes grow."""

import argparse

import numpy as np
import pandas as pd
from in_process import kmm

OUTCOMES = {
    "One number": ["y0"],
    "Ten numbers": [f"y{k}" for k in range(10)],
    "100 levels": ["level"],
}


def tables(rows):
    """Twenty features, in which each outcome has a line, a bend and a product."""
    random = np.random.default_rng(0)
    x, shifted = random.standard_normal((2, rows, 20), np.float32)
    shifted[:, :4] += 0.3
    outcomes = {
        f"y{k}": x[:, k] + np.abs(x[:, k + 1]) + x[:, 2] * x[:, k + 3] + random.normal(size=rows)
        for k in range(10)
    }
    codes = np.clip(50 + 10 * (x[:, 0] + 2 * random.normal(size=rows)), 0, 99).astype(int)
    outcomes["level"] = pd.Categorical.from_codes(codes, [f"L{code}" for code in range(100)])
    return pd.DataFrame(x).add_prefix("x"), pd.DataFrame(shifted).add_prefix("x"), outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[20_000, 200_000, 2_000_000])
    print("| Rows of each table | Outcomes | Estimates, s | The rest, s |\n|" + " --- |" * 4)
    for rows in parser.parse_args().rows:
        train, test, outcomes = tables(rows)
        for title, names in OUTCOMES.items():
            with_outcomes = train.assign(**{name: outcomes[name] for name in names})
            result = kmm(train=with_outcomes, test=test, outcome=names)
            own = result["phases"]["estimates"]["seconds"]
            print(f"| {rows:,} | {title} | {own:.2f} | {result['seconds'] - own:.2f} |", flush=True)


if __name__ == "__main__":
    main()
