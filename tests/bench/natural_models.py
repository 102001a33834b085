"""Default train beside an early-stopped LightGBM, on real tables split by time or place.

We get each table as it lies, without only the columns that give the target away. LightGBM is also
spared its row ids and time stamps. The error is RMSE for a number and log loss for classes. Each
side's time is from the file to the fitted model, on one core.
"""

import argparse
import os
import time
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from as_they_lie import SURVEY_DESIGN
from harness import DATA, summary
from lightgbm_odds import PARQUET, add_keep_option, add_timing_options, case_folder, remembered
from natural import FILES
from splits import geometric_mean, print_header, print_row, timed, versions

SETTINGS = {"num_threads": 1, "verbose": -1}
MOST_TREES, PATIENCE, HELD_SHARE = 5000, 30, 0.1
LARGE_ROWS, CLOSE = 100_000, 0.1
PATHS = FILES | {"gas": "gas/gas.parquet", "heart": "heart/heart.parquet"}
KEYS = {
    "bike": ["instant", "dteday"],
    "diabetes": ["encounter_id", "patient_nbr"],
    "employment": ["id"],
    "flights": ["time_hour", "tailnum"],
    "nhanes": SURVEY_DESIGN,
    "weather": ["Date"],
}
GIVEAWAYS = {
    "cnt": ["casual", "registered"],
    "BMI": ["Weight", "BMI_WHO", "BMICatUnder20yrs"],
    "BPSysAve": ["BPSys1", "BPSys2", "BPSys3"],
    "arr_delay": ["arr_time", "air_time"],
    "air_time": ["arr_time", "arr_delay"],
    "RainTomorrow": ["RISK_MM"],
    "Humidity3pm": ["RISK_MM", "RainTomorrow"],
    "employed": ["prediction", "predicted_probability"],
    "gas": ["concentration"],
}
CLASSES = {"readmitted", "RainTomorrow", "employed", "gas", "num", "Cover_Type", "Diabetes"}


@dataclass(frozen=True)
class Split:
    target: str
    train: str
    test: str | None = None  # if not the rest


# A name starts with its table's. Defaults may be tuned on the first half, and never on the second.
TUNING = {
    "bike-winter": Split(
        "cnt", "'2011-03' <= dteday < '2011-12'", "'2011-12' <= dteday < '2012-04'"
    ),
    "bike-autumn": Split("cnt", "dteday < '2012-09'"),
    "covertype-areas": Split("Cover_Type", "Wilderness_Area3 == 1", "Wilderness_Area1 == 1"),
    "diabetes-visits": Split("readmitted", "encounter_id <= 152388987"),
    "employment-last": Split("employed", "year <= 2017"),
    "flights-months": Split("arr_delay", "month <= 6"),
    "flights-destinations": Split("air_time", "dest < 'P'"),
    "gas-late": Split("gas", "batch <= 5"),
    "heart-switzerland": Split("num", "hospital != 'switzerland'"),
    "nhanes-next": Split("BMI", "SurveyYr == '2009_10'"),
    "weather-years": Split("RainTomorrow", "Date.astype('str') < '2015'"),
}
HELD_OUT = {
    "bike-years": Split("cnt", "yr == 0"),
    "covertype-high": Split("Cover_Type", "Elevation < 3100"),
    "diabetes-stays": Split("time_in_hospital", "encounter_id <= 200000000"),
    "employment-first": Split("employed", "year == 2015"),
    "flights-airport": Split("arr_delay", "origin != 'LGA'"),
    "flights-autumn": Split("air_time", "month <= 9"),
    "heart-cleveland": Split("num", "hospital == 'cleveland'"),
    "nhanes-last": Split("DirectChol", "SurveyYr == '2011_12'"),
    "nhanes-strata": Split("Diabetes", "SDMVSTRA < 95"),
    "weather-stations": Split("RainTomorrow", "Location < 'S'"),
    "weather-humidity": Split("Humidity3pm", "Date.astype('str') < '2016'"),
}
SPLITS = TUNING | HELD_OUT


def table_of(name):
    return name.partition("-")[0]


def write_case(name):
    split, path = SPLITS[name], DATA / PATHS[table_of(name)]
    if os.path.exists("test.parquet"):
        return
    if path.suffix == ".parquet":
        rows = pd.read_parquet(path)
    else:
        rows = pd.read_csv(path, keep_default_na=False, na_values=["", "?"], low_memory=False)
    rows = rows.dropna(subset=[split.target])
    rows = rows.drop(columns=rows.columns.intersection(GIVEAWAYS.get(split.target, [])))
    if split.target == "num":
        rows["num"] = (rows["num"] > 0) * 1
    train = rows.query(split.train)
    test = rows.query(split.test) if split.test else rows.drop(train.index)
    if split.target in CLASSES:
        test = test[test[split.target].isin(train[split.target])]
    train.to_parquet("train.parquet", index=False)
    test.to_parquet("test.parquet", index=False)


def error_of(predicted, truth):
    if predicted.ndim == 1:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    return float(-np.log(predicted[np.arange(len(truth)), truth].clip(2**-24)).mean())


def run_rival(name, seed):
    target, wall, cpu = SPLITS[name].target, time.perf_counter(), time.process_time()
    train = pd.read_parquet("train.parquet").drop(columns=KEYS.get(table_of(name), []))
    labels, settings = train.pop(target), SETTINGS | {"objective": "regression", "seed": seed}
    train = train.astype(dict.fromkeys(train.select_dtypes(exclude="number"), "category"))
    if target in CLASSES:
        classes, labels = np.unique(labels, return_inverse=True)
        many = {"objective": "multiclass", "num_class": len(classes)}
        settings |= many if len(classes) > 2 else {"objective": "binary"}
    rows = lightgbm.Dataset(train, labels, params=settings)
    is_aside = np.random.default_rng(seed).random(len(train)) < HELD_SHARE
    fitted, aside = (rows.subset(np.flatnonzero(part)) for part in (~is_aside, is_aside))
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    trees = lightgbm.train(settings, fitted, MOST_TREES, valid_sets=[aside], callbacks=[stop])
    cost = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    test = pd.read_parquet("test.parquet")
    truth, predicted = test[target].to_numpy(), trees.predict(like(test, train))
    constant = np.full(len(test), np.mean(labels))
    if target in CLASSES:
        truth = np.searchsorted(classes, truth)
        constant = np.tile(np.bincount(labels) / len(labels), (len(test), 1))
        predicted = predicted if predicted.ndim > 1 else np.column_stack([1 - predicted, predicted])
    errors = {"error": error_of(predicted, truth), "constant": error_of(constant, truth)}
    return errors | cost | {"rows": len(train), "trees": trees.best_iteration}


def like(test, train):
    """The same columns, with the levels that training never saw missing."""
    levels = {name: train[name].cat.categories for name in train.select_dtypes("category")}
    known = {name: test[name].where(test[name].isin(seen)) for name, seen in levels.items()}
    return test.assign(**known)[train.columns].astype(train.dtypes[list(levels)].to_dict())


def run_ours(name, seed, flags):
    target = SPLITS[name].target
    words = "train", *PARQUET, "--target", target, "--out", "model.h5", "--seed", seed, *flags
    if target == "time_in_hospital":
        words += "--task", "regression"
    before = sum(os.times()[2:4])
    trained, wall = timed(summary, *words, "--fail-on", "never", timeout=None)
    cost = {"wall": wall, "cpu": sum(os.times()[2:4]) - before}
    metrics = summary("predict", "--model", "model.h5", "--data", "test.parquet")["metrics"]
    return trained | cost | {"error": metrics.get("log_loss") or metrics["rmse"]}


def measure(name, options):
    runs = []
    with case_folder(options.keep, name):
        write_case(name)
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            kept = f"lightgbm-{seed}.json"
            rival = remembered(kept, lambda seed=seed: run_rival(name, seed), options.rerun)
            ours = run_ours(name, seed, options.flags.split())
            forecast = ours["expected_error"]["forecast"]
            runs.append(
                {
                    "error": ours["error"],
                    "rival": rival["error"],
                    "forecast": np.nan if forecast is None else forecast,
                    "seconds": ours[options.clock],
                    "rival_seconds": rival[options.clock],
                    "grade": ours["verdict"]["grade"],
                }
            )
    runs = pd.DataFrame(runs)
    mean = runs.drop(columns="grade").mean()
    print_row(
        name,
        f"{rival['rows']:,}",
        *(f"{figure:#.4g}" for figure in (mean.error, mean.rival)),
        f"{mean.error / mean.rival:.3f}",
        f"{rival['constant']:#.4g}",
        "unknown" if np.isnan(mean.forecast) else f"{mean.forecast:#.4g}",
        ", ".join(runs.grade.unique()),
        *(f"{figure:.1f}" for figure in (mean.seconds, mean.rival_seconds)),
    )
    return runs.assign(name=name, rows=rival["rows"], constant=rival["constant"])


def sum_up(title, runs):
    means = runs.drop(columns="grade").groupby("name").mean()
    ratios, large = means.error / means.rival, means[means.rows >= LARGE_ROWS]
    times = large.seconds / large.rival_seconds
    close = runs[(runs.error / runs.forecast - 1).abs() <= CLOSE]
    print_row(
        title,
        *(f"{figure:.3f}" for figure in (geometric_mean(ratios), ratios.max())),
        f"{geometric_mean(times):.2f}, at most {times.max():.2f}" if len(large) else "",
        f"{(close.grade == 'good').sum()} of {len(close)}",
        ((runs.error > runs.constant) & (runs.grade != "poor")).sum(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--tuning", dest="splits", action="store_const", const=list(TUNING))
    parser.add_argument("--first-seed", type=int, default=100, help="tuning used those below 100")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--flags", default="", help="for train, as --flags='--arch trees'")
    add_keep_option(parser)
    add_timing_options(parser)
    options = parser.parse_args()
    print(versions("lightgbm"))
    errors = "Error", "LightGBM", "Ratio", "Constant", "Forecast"
    print_header("Split", "Rows", *errors, "Verdict", "Seconds", "LightGBM")
    runs = pd.concat([measure(name, options) for name in options.splits])
    verdicts = "Good, of the close forecasts", "Worse than a constant, and not poor"
    print_header("Ratios", "Error", "Worst", "Time of large splits", *verdicts)
    for title, names in {"Tuning half": TUNING, "Held-out half": HELD_OUT, "All": SPLITS}.items():
        if runs.name.isin(names).any():
            sum_up(title, runs[runs.name.isin(names)])


if __name__ == "__main__":
    main()
