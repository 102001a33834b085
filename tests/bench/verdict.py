"""How often the verdict misjudges weights on the shift suite, where the true weights are known.

The share of the shift that weights leave is their NMSE, as a multiple of uniform weights'.
"""

import argparse
import contextlib
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import summary
from shift_suite import RULES, TABLE_FLAGS, TABLES, UNSEEN_TABLES, make_case

GRADES = ["good", "caution", "poor"]
LEFT = {"up to 25%": 0.25, "25 to 50%": 0.5, "over 50%": np.inf}


def weigh(*flags):
    result = summary("kmm", *TABLE_FLAGS, "--out", "weights.csv", *flags)
    return pd.read_csv("weights.csv").weight.to_numpy(), result


def judge(weights):
    pd.DataFrame({"weight": weights}).to_csv("given.csv", index=False)
    return weights, summary("mmd", *TABLE_FLAGS, "--weights", "given.csv", "--landmarks", 256)


def trials(case):
    """Yields each kind of weights, with the summary that holds their verdict."""
    weights, result = weigh()
    yield "default", weights, result
    yield "true", *judge(case.weights)
    yield "uniform", *judge(np.ones(len(case.train)))
    named = [name for term in result["terms"] for name in term["columns"]]
    leading = named[0] if named else result["columns"][0]["name"]
    yield "a column left out", *judge(weigh("--drop", leading)[0])
    yield "a large ridge", *weigh("--method", "landmark", "--landmarks", 256, "--ridge", 1000)


def faults_of(verdict):
    return ", ".join(check["name"] for check in verdict["checks"] if check["grade"] in GRADES[1:])


def records(options):
    for rows, table, rule in itertools.product(options.rows, options.tables, options.rules):
        case = make_case(table, rule, rows, options.seed)
        case.write()
        for kind, weights, result in trials(case):
            verdict, left = result["verdict"], case.error(weights)
            band = next(name for name, most in LEFT.items() if left <= most)
            yield {
                "rows": rows,
                "table": table,
                "rule": rule,
                "weights": kind,
                "left": left,
                "shift left": "no shift" if rule == "none" else band,
                "grade": verdict["grade"],
                "faults": faults_of(verdict),
            }


def tally(runs, by):
    counts = pd.crosstab([runs[key] for key in by], runs.grade).reindex(columns=GRADES).fillna(0)
    shares = counts.div(counts.sum(axis=1), axis=0).map("{:.1%}".format)
    print(shares.assign(runs=counts.sum(axis=1).astype(int)).to_string(), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[4000, 16000], help="of both tables")
    parser.add_argument("--tables", nargs="+", default=[*TABLES, *UNSEEN_TABLES])
    parser.add_argument("--rules", nargs="+", default=list(RULES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--csv", type=lambda path: Path(path).resolve(), help="keeps every run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        runs = pd.DataFrame(records(options))
    if options.csv:
        runs.to_csv(options.csv, index=False)
    tally(runs, ["rows", "shift left"])
    tally(runs, ["shift left"])
    tally(runs, ["shift left", "weights"])
    is_missed = (runs["shift left"] == "over 50%") & (runs.grade == "good")
    is_wronged = runs["shift left"].isin(["no shift", "up to 25%"]) & (runs.grade == "poor")
    print("Misjudged:", runs[is_missed | is_wronged].round(2).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
