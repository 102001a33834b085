"""as_they_lie: natural splits of the real tables, as they come and after a careful user's cleaning.

Both get the target and the columns that give it away. Only the second gets anything else.
"""

import argparse
import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from harness import DATA, run
from splits import print_header, print_row, scratch_folder

ROWS = 10_000
FLIGHT_KEYS = ["year", "time_hour", "tailnum", "flight"]
SURVEY_DESIGN = ["ID", "SurveyYr", "WTINT2YR", "WTMEC2YR", "SDMVPSU", "SDMVSTRA"]
CENSUS_CODES = ["SCHL", "MAR", "RELP", "ESP", "CIT", "MIG", "MIL", "ANC", "DREM", "RAC1P"]
VISIT_CODES = ["admission_type_id", "discharge_disposition_id", "admission_source_id"]


@dataclass(frozen=True)
class Table:
    path: str
    target: str
    leaks: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    zeros: list[str] = field(default_factory=list)  # where 0 is "not measured"


TABLES = {
    "bike": Table("bike/hour.csv", "cnt", ["casual", "registered"], ["season", "hr", "weekday"]),
    "diabetes": Table("diabetes130/diabetic_data.csv.gz", "readmitted", codes=VISIT_CODES),
    "nhanes": Table("nhanes/nhanes_raw.csv.gz", "BMI", ["Weight", "BMI_WHO", "BMICatUnder20yrs"]),
    "flights": Table("flights/flights.parquet", "arr_delay", ["arr_time", "air_time"]),
    "weather": Table("weather/weather.parquet", "RainTomorrow", ["RISK_MM"]),
    "employment": Table(
        "employment/employment.parquet",
        "employed",
        ["prediction", "predicted_probability"],
        CENSUS_CODES,
    ),
    "gas": Table("gas/gas.parquet", "gas", ["concentration"]),
    "heart": Table("heart/heart.parquet", "num", [], ["cp", "restecg"], ["chol", "trestbps"]),
}

# The table, its training rows, its test rows if not the rest, and what a careful user drops.
SPLITS = {
    "bike, the next winter": (
        "bike",
        "'2011-03' <= dteday < '2011-12'",
        "'2011-12' <= dteday < '2012-04'",
        ["instant", "dteday", "yr", "mnth"],
    ),
    "bike, the next year": ("bike", "dteday < '2012'", None, ["instant", "dteday", "yr"]),
    "diabetes, later visits": (
        "diabetes",
        "encounter_id.astype('int') <= 152388987",
        None,
        ["encounter_id", "patient_nbr"],
    ),
    "nhanes, the next wave": ("nhanes", "SurveyYr == '2009_10'", None, SURVEY_DESIGN),
    "nhanes, the last wave": ("nhanes", "SurveyYr == '2011_12'", None, SURVEY_DESIGN),
    "flights, later months": ("flights", "month <= 6", None, [*FLIGHT_KEYS, "month"]),
    "flights, another airport": ("flights", "origin != 'LGA'", None, [*FLIGHT_KEYS, "origin"]),
    "weather, later years": ("weather", "Date.astype('str') < '2014'", None, ["Date"]),
    "weather, other stations": ("weather", "Location < 'P'", None, ["Date", "Location"]),
    "employment, later years": ("employment", "year <= 2016", None, ["id", "year"]),
    "gas, later batches": ("gas", "batch <= 5", None, ["batch"]),
    "heart, Switzerland": ("heart", "hospital != 'switzerland'", None, ["hospital"]),
    "heart, from Cleveland": ("heart", "hospital == 'cleveland'", None, ["hospital"]),
}


def read(table):
    """Text stays as it was written."""
    path = DATA / table.path
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def write(table, sides):
    names = [side + (".parquet" if "parquet" in table.path else ".csv") for side in "ab"]
    for name, rows in zip(names, sides, strict=True):
        (rows.to_parquet if "parquet" in name else rows.to_csv)(name, index=False)
    return ["--train", names[0], "--test", names[1]]


def attempt(*arguments):
    done = run(*arguments, "--json", "--quiet", code=None)
    if not done.stdout:
        print(done.stderr)
    return json.loads(done.stdout or "null")


def measure(table, pair, flags, seeds):
    """The model's mean loss, and the summaries of train and kmm."""
    losses = []
    for seed in range(seeds):
        trained = attempt("train", *pair, *flags, "--out", "m.h5", "--seed", seed)
        if not trained:
            return None
        metrics = attempt("predict", "--model", "m.h5", "--data", pair[3], "--out", "p.csv")
        losses.append(metrics["metrics"].get("log_loss") or metrics["metrics"]["rmse"])
    weighed = attempt("kmm", *pair, *flags)
    return np.mean(losses), trained, weighed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="words of the splits to run")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--notes", action="store_true", help="show the warnings and headlines")
    options = parser.parse_args()
    print_header("Split", "Left out", "Loss", "`train`", "`kmm`", "Effective rows")
    for name, (key, in_train, in_test, dropped) in SPLITS.items():
        if options.names and not any(word in name for word in options.names):
            continue
        table, rows = TABLES[key], read(TABLES[key])
        train = rows.query(in_train)
        sides = train, rows.query(in_test) if in_test else rows.drop(train.index)
        sides = [side.sample(min(ROWS, len(side)), random_state=0).sort_index() for side in sides]
        cleaned = [side.replace({column: {0: np.nan} for column in table.zeros}) for side in sides]
        flags = ["--target", table.target] + ["--drop", ",".join(table.leaks)] * bool(table.leaks)
        careful = ["--target", table.target, "--drop", ",".join(table.leaks + dropped)]
        careful += ["--categorical", ",".join(table.codes)] * bool(table.codes)
        with scratch_folder():
            raw = measure(table, write(table, sides), flags, options.seeds)
            best = measure(table, write(table, cleaned), careful, options.seeds)
        if not raw or not best:
            continue
        print_row(
            name,
            ", ".join(f"`{column['column']}`" for column in raw[2]["inputs"]["left_out"]),
            f"{raw[0] / best[0]:.3f}",
            *(" / ".join(r[i]["verdict"]["grade"] for r in (raw, best)) for i in (1, 2)),
            " / ".join(f"{r[2]['ess']:,.0f}" for r in (raw, best)),
        )
        for result in raw[1:] if options.notes else ():
            faults = [c for c in result["verdict"]["checks"] if c["grade"] in ("caution", "poor")]
            print(*result["warnings"], *(f"{c['grade']}: {c['text']}" for c in faults), sep="\n")


if __name__ == "__main__":
    main()
