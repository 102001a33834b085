"""kmm's effects on the treated, among the entries of the ACIC 2016 competition.

Errors and lengths are in deviations of the outcome. The defaults were tuned on replication 2.
"""

import argparse
import time

import numpy as np
import pandas as pd
from harness import DATA
from in_process import kmm

FOLDER = DATA / "acic"


def own_answers(truth):
    features, outcomes = (pd.read_parquet(FOLDER / f"{name}.parquet") for name in ("x", "outcomes"))
    for (replication, setting), case in outcomes.groupby(["replication", "setting"]):
        if (replication, setting) not in truth.index:
            continue
        table = features.assign(z=case.z.to_numpy(), y=case.y.to_numpy())
        start = time.process_time()
        found = kmm(data=table, treatment="z", outcome=["y"], interval="rows")["estimates"][0]
        own = {"replication": replication, "setting": setting}
        own["seconds"] = time.process_time() - start
        yield own | found | {"method": "**kmm**", "satt": found["estimate"]}
        yield own | {"method": "kmm's `weighted`", "satt": found["weighted"], "seconds": np.nan}


def scoreboard(answers, truth):
    cases = answers.merge(
        truth.reset_index(), on=["replication", "setting"], suffixes=("", "_true")
    )
    covered = (cases.low <= cases.satt_true) & (cases.satt_true <= cases.high)
    cases = cases.assign(
        error=(cases.satt - cases.satt_true) / cases.sd_y,
        covered=covered.astype(float).where(cases.low.notna()),
        length=(cases.high - cases.low) / cases.sd_y,
    )
    board = cases.groupby("method").agg(
        rmse=("error", lambda errors: np.sqrt(np.mean(errors**2))),
        bias=("error", "mean"),
        covered=("covered", "mean"),
        length=("length", "mean"),
    )
    return board.sort_values("rmse")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replication", type=int, choices=[2, 3], default=3)
    replication = parser.parse_args().replication
    truth = pd.read_csv(FOLDER / "truth.csv").query(f"same_data and replication == {replication}")
    truth = truth.set_index(["replication", "setting"])
    own = pd.DataFrame(own_answers(truth))
    board = scoreboard(pd.concat([pd.read_csv(FOLDER / "methods.csv"), own]), truth)
    print("| Place | Method | RMSE | Bias | Coverage | Length |\n|" + " --- |" * 6)
    for place, (method, row) in enumerate(board.iterrows(), 1):
        interval = "|" if np.isnan(row.length) else f"{row.covered:.0%} | {row.length:.3f}"
        print(f"| {place} | {method} | {row.rmse:.4f} | {row.bias:+.4f} | {interval} |")
    seconds = own.seconds.dropna()
    print(f"\n{len(truth)} data sets: {seconds.mean():.2f} s each, {seconds.max():.2f} s at most")


if __name__ == "__main__":
    main()
