"""Splits NHANES so that the test table lacks blocks of columns, and prints its options."""

import shlex
from pathlib import Path

import numpy as np
from csv_split import CsvSplit, argument_parser, read_table
from sources import find_file, run_script

ID = "ID"
SURVEY_DESIGN = ["SurveyYr", "WTINT2YR", "WTMEC2YR", "SDMVPSU", "SDMVSTRA"]
SPLITS = ["year", "blocks"]

# Each target, and the columns that would give it away.
TARGETS = {
    "DirectChol": [],
    "BPSysAve": ["BPSys1", "BPSys2", "BPSys3"],
    "Weight": ["BMI", "BMI_WHO", "BMICatUnder20yrs"],
}

# Columns that come from one examination or questionnaire, and so go missing together.
BLOCKS = {
    "body": ["Weight", "Length", "HeadCirc", "Height", "BMI", "BMICatUnder20yrs", "BMI_WHO"],
    "pressure": ["Pulse", *(f"BP{side}{i}" for side in ("Sys", "Dia") for i in ("Ave", 1, 2, 3))],
    "blood": ["Testosterone", "DirectChol", "TotChol"],
    "urine": ["UrineVol1", "UrineFlow1", "UrineVol2", "UrineFlow2"],
    "income": ["HHIncome", "HHIncomeMid", "Poverty", "HomeRooms", "HomeOwn"],
    "alcohol": ["Alcohol12PlusYr", "AlcoholDay", "AlcoholYear"],
}


def split(
    source: Path | str, kind: str = "year", target: str = "DirectChol", seed: int = 0
) -> CsvSplit:
    """Trains on 2011-12 and tests on 2009-10. With `blocks`, each test row also loses each of
    BLOCKS with probability 1/2. Rows without the target are left out."""
    frame = read_table(find_file(source, "nhanes_raw.csv"), [ID, target, *SURVEY_DESIGN])
    frame = frame.dropna(subset=[target])
    is_late = frame["SurveyYr"] == "2011_12"
    frame = frame.drop(columns=SURVEY_DESIGN + TARGETS[target])
    train, test = frame[is_late], frame[~is_late].copy()
    if kind == "blocks":
        random = np.random.default_rng(seed)
        for block in BLOCKS.values():
            is_lost = random.random(len(test)) < 0.5
            for name in test.columns.intersection(block).difference([target]):
                test[name] = test[name].mask(is_lost)
    return CsvSplit(train, test, ["--target", target, "--id", ID])


def main() -> None:
    parser = argument_parser(__doc__, "nhanes_raw.csv, or its folder")
    parser.add_argument("--split", choices=SPLITS, default="year")
    parser.add_argument("--target", choices=TARGETS, default="DirectChol")
    parser.add_argument("--seed", type=int, default=0, help="for the blocks split")
    options = parser.parse_args()
    tables = split(options.source, options.split, options.target, options.seed)
    print(shlex.join(tables.write(options.out)))


if __name__ == "__main__":
    run_script(main)
