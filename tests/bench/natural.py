"""Natural shifts: real tables split by place or time, and the weights beside LightGBM's odds.

There are no true weights, so each side's weight function is scored on rows that it has not seen.
Its gain is the mean log likelihood with which its odds tell those test rows from those training
rows, above that of a constant. Our time is the whole of kmm, and LightGBM's is its fit and its
weights for the same rows.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from as_they_lie import CENSUS_CODES, SURVEY_DESIGN, VISIT_CODES
from harness import DATA, run
from lightgbm_odds import (
    add_keep_option,
    add_timing_options,
    case_folder,
    gain,
    read_tables,
    remembered,
    timed_kmm,
    timed_weights,
)
from splits import geometric_mean, print_header, print_row, versions

HELD_SHARE = 0.25
FILES = {
    "bike": "bike/hour.csv",
    "covertype": "covertype/covertype.csv.gz",
    "diabetes": "diabetes130/diabetic_data.csv.gz",
    "employment": "employment/employment.parquet",
    "flights": "flights/flights.parquet",
    "nhanes": "nhanes/nhanes_raw.csv.gz",
    "weather": "weather/weather.parquet",
}
CODES = {"employment": CENSUS_CODES, "diabetes": VISIT_CODES}
# Keys and time stamps name a row, and describe nothing.
KEYS = {
    "bike": ["instant", "dteday"],
    "diabetes": ["encounter_id", "patient_nbr"],
    "employment": ["id"],
    "flights": ["year", "time_hour", "tailnum", "flight"],
    "nhanes": SURVEY_DESIGN,
    "weather": ["Date"],
}
# These fix a patch's place on the map, and a flight's line in one airport's timetable.
PLACE = [f"Wilderness_Area{k}" for k in range(1, 5)] + [f"Soil_Type{k}" for k in range(1, 41)]
PLACE += ["Horizontal_Distance_To_Roadways", "Horizontal_Distance_To_Fire_Points"]
TIMETABLE = ["origin", "distance", "sched_dep_time", "sched_arr_time", "minute"]
ONE_WAVE = ["AgeMonths", "Race3", "BMICatUnder20yrs", "Testosterone"]
ONE_WAVE += ["TVHrsDay", "CompHrsDay", "TVHrsDayChild", "CompHrsDayChild"]


@dataclass(frozen=True)
class Split:
    train: str
    test: str | None  # if not the rest
    dropped: list[str]  # the columns that make the split or give it away


# A name starts with its table's. Defaults may be tuned on the first half, and never on the second.
TUNING = {
    "flights-airport": Split("origin == 'EWR'", "origin == 'JFK'", TIMETABLE),
    "weather-years": Split("Date.astype('str') < '2014'", None, []),
    "diabetes-visits": Split("encounter_id <= 152388987", None, []),
    "covertype-areas": Split("Wilderness_Area1 == 1", "Wilderness_Area3 == 1", PLACE),
    "bike-years": Split("yr == 0", None, ["yr"]),
    "nhanes-waves": Split("SurveyYr == '2009_10'", None, ONE_WAVE),
}
HELD_OUT = {
    "flights-months": Split("month <= 6", None, ["month"]),
    "weather-stations": Split("Location < 'P'", None, ["Location"]),
    "employment-years": Split("year <= 2016", None, ["year"]),
    "covertype-small": Split("Wilderness_Area3 == 1", "Wilderness_Area2 == 1", PLACE),
    "weather-cities": Split("Location == 'Perth'", "Location == 'PerthAirport'", ["Location"]),
    "bike-seasons": Split("season == 2", "season == 4", ["season", "mnth"]),
}
SPLITS = TUNING | HELD_OUT


def read_real(table):
    path = DATA / FILES[table]
    if path.suffix == ".parquet":
        rows = pd.read_parquet(path)
    else:
        rows = pd.read_csv(path, keep_default_na=False, na_values=["", "?"], low_memory=False)
    # As text, so that both sides take codes for categories.
    return rows.assign(**{name: "c" + rows[name].astype(str) for name in CODES.get(table, [])})


def name_of(name, seed):
    return name + (f"-seed{seed}" if seed else "")


def write_case(name, seed):
    """Writes the tables unless they are there, and returns the flags that kmm needs."""
    if not Path("flags.txt").exists():
        table, split = name.partition("-")[0], SPLITS[name]
        rows, random = read_real(table), np.random.default_rng(seed)
        train = rows.query(split.train)
        test = rows.query(split.test) if split.test else rows.drop(train.index)
        for side, part in (("train", train), ("test", test)):
            part = part.drop(columns=KEYS.get(table, []) + split.dropped)
            is_held = random.random(len(part)) < HELD_SHARE
            part[~is_held].to_parquet(f"{side}.parquet", index=False)
            part[is_held].to_parquet(f"held-{side}.parquet", index=False)
        # Both sides get the same columns, whatever kmm would take for a label or an id.
        Path("flags.txt").write_text(f"--keep {','.join(part.columns)}\n")
    return Path("flags.txt").read_text().split()


def run_rival():
    train, test, *held = read_tables("train", "test", "held-train", "held-test")
    weights, cost, weigh = timed_weights(train, test)
    np.save("lightgbm.npy", weights)
    sizes = {"train_rows": len(train), "test_rows": len(test), "columns": train.shape[1]}
    return {"gain": gain(*map(weigh, held), len(test) / len(train))} | cost | sizes


def predict(model, side):
    out = model.with_name("weights.parquet")
    run("predict", "--model", model, "--data", f"held-{side}.parquet", "--out", out)
    return pd.read_parquet(out).weight.to_numpy(float)


def measure(name, options):
    with case_folder(options.keep, name_of(name, options.seed)):
        flags = write_case(name, options.seed)
        rival = remembered("lightgbm.json", run_rival, options.rerun)
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model.h5")
            _, result = timed_kmm(*flags, "--save-model", model, "--seed", options.seed)
            held = [predict(model, side) for side in ("train", "test")]
    ours = gain(*held, rival["test_rows"] / rival["train_rows"])
    ratios = ours / rival["gain"], result[options.clock] / rival[options.clock]
    print_row(
        name,
        f"{rival['train_rows']:,} + {rival['test_rows']:,}",
        rival["columns"],
        *(f"{value:.4f}" for value in (ours, rival["gain"])),
        f"{ratios[0]:.3f}",
        *(f"{side[options.clock]:.1f}" for side in (result, rival)),
        f"{ratios[1]:.2f}",
        result["verdict"]["grade"],
    )
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--seed", type=int, default=0)
    add_keep_option(parser)
    add_timing_options(parser)
    options = parser.parse_args()
    print(versions("lightgbm"))
    beside = "LightGBM", "Ratio"
    print_header("Split", "Rows", "Columns", "Gain", *beside, "Seconds", *beside, "Verdict")
    found = {name: measure(name, options) for name in options.splits}
    print_header("Ratios", "Mean gain", "Least gain", "Time, geometric mean", "Most time")
    for title, names in {"Tuning half": TUNING, "Held-out half": HELD_OUT, "All": SPLITS}.items():
        if ratios := [found[name] for name in names if name in found]:
            gains, times = np.transpose(ratios)
            figures = gains.mean(), gains.min(), geometric_mean(times), times.max()
            print_row(title, *(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    main()
