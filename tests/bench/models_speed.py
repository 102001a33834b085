"""Default train on large generated tables: beside LightGBM, on two ranks, and streamed from disk.

Times are those of the whole command, and LightGBM's from its file to its model.
"""

import argparse

import lightgbm
import numpy as np
import pandas as pd
from harness import stop_at_step, summary
from lightgbm_odds import PARQUET
from natural_models import HELD_SHARE, MOST_TREES, PATIENCE, SETTINGS, error_of
from splits import print_header, print_row, scratch_folder, timed

TRAIN = ("train", *PARQUET, "--target", "y", "--out", "model.h5")
TEST_ROWS, WIDTH, MEMORY, STOP_STEP = 200_000, 16, "1GB", 100


def write_tables(rows):
    """Steps, kinks and products in half of the columns, and noise with a deviation of 0.5."""
    for seed, (name, count, shift) in enumerate((("train", rows, 0), ("test", TEST_ROWS, 0.3))):
        random = np.random.default_rng(seed)
        x = random.standard_normal((WIDTH, count), dtype="f4")
        x[:4] += shift
        y = np.sin(2 * x[0]) * x[1] + np.abs(x[2]) + 1.5 * (x[3] > 0.5) * (x[4] > 0)
        y += 0.5 * x[5] * x[6] + 0.3 * np.floor(x[7]) + random.normal(0, 0.5, count)
        pd.DataFrame(x.T).add_prefix("x").assign(y=y).to_parquet(f"{name}.parquet")


def fit_rival():
    train = pd.read_parquet("train.parquet")
    rows = lightgbm.Dataset(train.drop(columns="y"), train.y, params=SETTINGS)
    cut = int(HELD_SHARE * len(train))
    aside, fitted = map(rows.subset, np.split(np.arange(len(train)), [cut]))
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    return lightgbm.train(SETTINGS, fitted, MOST_TREES, valid_sets=[aside], callbacks=[stop])


def ours(*flags, ranks=1):
    trained, seconds = timed(summary, *TRAIN, *flags, ranks=ranks, timeout=None)
    scored = summary("predict", "--model", "model.h5", "--data", "test.parquet", "--out", "p.csv")
    return trained | {"wall": seconds, "rmse": scored["metrics"]["rmse"]}


def beside_lightgbm(rows):
    write_tables(rows)
    rival, seconds = timed(fit_rival)
    test = pd.read_parquet("test.parquet")
    print_row(
        f"{rows:,}",
        "LightGBM",
        f"{error_of(rival.predict(test.iloc[:, :-1]), test.y):.4f}",
        f"{seconds:.1f}",
        "",
    )
    for title, flags in {"Default": [], "`--arch trees`": ["--arch", "trees"]}.items():
        one, two = (ours(*flags, ranks=ranks) for ranks in (1, 2))
        speed_up = f"{one['wall'] / two['wall']:.2f}"
        print_row("", title, f"{one['rmse']:.4f}", f"{one['wall']:.1f}", speed_up)


def streamed(rows):
    write_tables(rows)
    print_header("Job", "RMSE", "Seconds", "MB a rank", "Predictions of the job in memory")
    expected = None
    jobs = {"In memory": [], "Streamed": ["--memory", MEMORY]}
    jobs["Streamed, and stopped on one rank"] = [*jobs["Streamed"], "--checkpoint", "state.h5"]
    for title, flags in jobs.items():
        if "--checkpoint" in flags:
            stop_at_step(STOP_STEP, *TRAIN, *flags)
        result, predicted = ours(*flags, ranks=2), pd.read_csv("p.csv")
        expected = predicted if expected is None else expected
        megabytes = f"{result['peak_bytes_per_rank'] / 1e6:,.0f}"
        figures = f"{result['rmse']:.4f}", f"{result['wall']:.0f}", megabytes
        print_row(title, *figures, predicted.equals(expected))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 2_000_000])
    parser.add_argument("--streamed-rows", type=int, default=20_000_000, help="or 0 for none")
    options = parser.parse_args()
    with scratch_folder():
        print_header("Rows", "Model", "RMSE", "Seconds on one core", "Speed-up on two ranks")
        for rows in options.rows:
            beside_lightgbm(rows)
        if options.streamed_rows:
            streamed(options.streamed_rows)


if __name__ == "__main__":
    main()
