"""`monitor` on real tables: its forecasts beside CBPE and a boosted model of the loss, its
intervals, planted changes in the label, its alarms, and its time beside `kmm`'s."""

import argparse
import zlib
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from harness import summary
from lightgbm_odds import PARQUET, add_keep_option, case_folder
from monitor_cases import HELD_OUT, TUNING, drawn, labelled
from natural import KEYS, read_real
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from splits import geometric_mean, print_header, print_row, scratch_folder, timed

WITH_MODEL = ("--target", "y", "--score", "score")
COMPARED = ["accuracy", "auc", "f1"]


def write(train, test):
    train.to_parquet("train.parquet", index=False)
    test.to_parquet("test.parquet", index=False)


def read():
    return pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")


def monitor(*flags, tables=PARQUET):
    found = summary("monitor", *tables, "--windows", "window", *flags)["windows"]
    return pd.json_normalize(found, sep="_").rename(columns=lambda c: c.removeprefix("metrics_"))


def expected_metrics(scores, chances):
    """Of the expected confusion matrices, as CBPE has them."""
    says_yes, members = scores >= 0.5, chances.sum()
    hits, ranks = chances[says_yes].sum(), scores.rank() - 0.5
    auc = ((chances * ranks).sum() - members**2 / 2) / members / (len(scores) - members)
    right = hits + (1 - chances)[~says_yes].sum()
    return right / len(scores), auc, 2 * hits / (members + says_yes.sum())


def by_cbpe(train, test):
    curve = IsotonicRegression(out_of_bounds="clip").fit(train.score, train.y)
    windows = test.assign(chance=curve.predict(test.score)).groupby("window")
    return np.array([expected_metrics(rows.score, rows.chance) for _, rows in windows])


def by_model_of_loss(train, test):
    unused = ["y", "window", "year", "month", "day", *KEYS["flights"], *KEYS["weather"]]
    both = pd.concat([train, test]).drop(columns=unused + KEYS["diabetes"], errors="ignore")
    texts = both.columns.difference(both.select_dtypes("number").columns)
    both = both.astype(dict.fromkeys(texts, "category"))
    losses = (train.y - train.score) ** 2
    model = lightgbm.LGBMRegressor(verbose=-1).fit(both[: len(train)], losses)
    forecasts = test.assign(loss=model.predict(both[len(train) :]).clip(0))
    return forecasts.groupby("window").loss.mean().to_numpy()[:, None] ** 0.5


def with_changed_label(test, random):
    """Raises the log odds by a half on average, or a number by a quarter of the model's RMSE."""
    if test.y.nunique() > 2:
        return test.assign(y=test.y + 0.25 * np.sqrt(((test.y - test.score) ** 2).mean()))
    chance = test.score.clip(1e-6, 1 - 1e-6)
    turns = random.random(len(test)) < (expit(logit(chance) + 0.5) - chance) / (1 - chance)
    return test.assign(y=test.y | turns)


def forecast_case(name, make, options):
    with case_folder(options.keep, name):
        if not Path("test.parquet").exists():
            write(*make())
        train, test = read()
        metrics = COMPARED if train.y.nunique() == 2 else ["rmse"]
        rival = (by_cbpe if len(metrics) > 1 else by_model_of_loss)(train, test)
        found = monitor(*WITH_MODEL)
        with_changed_label(test, np.random.default_rng(0)).to_parquet("changed.parquet")
        changed = monitor(*WITH_MODEL, tables=(*PARQUET[:3], "changed.parquet"))
    real, ours, low, high = (
        found[[f"{metric}_{field}" for metric in metrics]].to_numpy(float)
        for field in ("realised", "forecast", "low", "high")
    )
    errors = [np.nanmean(abs(side - real), axis=0) for side in (ours, rival)]
    row = {
        "ratio": geometric_mean(errors[0] / errors[1]),
        "covered": np.mean((low <= real) & (real <= high)),
        "false": found.label_changed.eq(True).mean(),
        "planted": changed.label_changed.eq(True).mean(),
    }
    print_row(
        name,
        len(found),
        *(", ".join(f"{error:#.3g}" for error in side) for side in errors),
        f"{row['ratio']:.2f}",
        *(f"{row[key]:.0%}" for key in ("covered", "false", "planted")),
    )
    return row | {"has_classes": len(metrics) > 1, "is_drawn": "drawn" in name}


def forecasts(options):
    halves = {"Tuning": TUNING} | ({} if options.tuning else {"Held-out": HELD_OUT})
    for title, cases in halves.items():
        figures = "Error", "Rival", "Ratio", "Covered", "Label changed", "When planted"
        print_header(title, "Windows", *figures)
        rows = pd.DataFrame(forecast_case(*case, options) for case in cases.items())
        for has_classes, ratios in rows.groupby("has_classes").ratio:
            print(f"{'Classes' if has_classes else 'Numbers'}: {geometric_mean(ratios):.3f}")
        print(rows[rows.is_drawn][["covered", "false", "planted"]].mean().round(3).to_dict())


def dealt_days(table, random):
    """Sixty days for the reference, and a hundred others."""
    if table == "bike":
        rows = read_real("bike").rename(columns={"dteday": "window"})
    else:
        rows = labelled({"flights": "late", "weather": "rain"}[table])
        dates = rows.Date if table == "weather" else rows[["year", "month", "day"]]
        rows = rows.assign(window=pd.to_datetime(dates)).drop(columns="y")
        rows = rows[rows.window >= "2010"]
    days = random.permutation(rows.window.unique())
    return rows[rows.window.isin(days[:60])], rows[rows.window.isin(days[60:160])]


BREAKS = {
    "goes missing": lambda cells: cells * np.nan,
    "sticks at 0": lambda cells: cells * 0,
    "is ten times as large": lambda cells: cells * 10,
}
BROKEN = {
    "flights": ["distance", "dep_delay", "sched_dep_time"],
    "weather": ["Humidity3pm", "Pressure9am", "MaxTemp"],
    "bike": ["hum", "temp", "windspeed"],
}


def is_named(found, column):
    named = found["columns"].map(lambda of: any(c["alarm"] and c["name"] == column for c in of))
    return (found.alarm & named).mean()


def alarms(options):
    print_header("Table", "Ordinary days", *(f"A column {how}" for how in BREAKS))
    for table, columns in BROKEN.items():
        usual, caught = [], {how: [] for how in BREAKS}
        for deal in range(options.deals):
            random = np.random.default_rng([options.seed, deal, zlib.crc32(table.encode())])
            train, test = dealt_days(table, random)
            write(train, test)
            usual.append(monitor().alarm.mean())
            column = columns[deal % len(columns)]
            for how, change in BREAKS.items():
                write(train, test.assign(**{column: change(test[column])}))
                caught[how].append(is_named(monitor(), column))
        print_row(table, *(f"{np.mean(shares):.1%}" for shares in (usual, *caught.values())))


def speed(options):
    train, pool = (rows.drop(columns="id") for rows in drawn("employment"))
    random = np.random.default_rng(options.seed)
    train = train[:100_000].assign(window=np.arange(100_000) // 5000)
    test = pool.iloc[random.integers(len(pool), size=5_000_000)]
    write(train, test.assign(window=np.arange(len(test)) // 5000))
    words = "monitor", *PARQUET, "--windows", "window", *WITH_MODEL
    rounds = [[timed(summary, *words, ranks=ranks)[1] for ranks in (1, 2)] for _ in range(3)]
    one, two = np.median(rounds, axis=0)
    runs = []
    for _, rows in list(pool.groupby("window"))[:10]:
        write(train.drop(columns="window"), rows.drop(columns="window"))
        runs.append(timed(summary, "kmm", *PARQUET, "--target", "y", "--out", "weights.h5")[1])
    print_header("Seconds on one rank", "On two", "Speed-up", "A run of `kmm`", "In such runs")
    figures = one, two, one / two, np.mean(runs), one / np.mean(runs)
    print_row(*(f"{figure:#.3g}" for figure in figures))


def main():
    parts = {"forecasts": forecasts, "alarms": alarms, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tuning", action="store_true", help="leave the held-out cases out")
    parser.add_argument("--deals", type=int, default=12)
    parser.add_argument("--seed", type=int, default=100)
    add_keep_option(parser)
    options = parser.parse_args()
    with scratch_folder():
        for part in options.parts:
            parts[part](options)


if __name__ == "__main__":
    main()
