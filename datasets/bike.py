"""Splits the hourly Bike Sharing table, and prints the mmd_dist options that describe it."""

import shlex
from pathlib import Path

import numpy as np
from csv_split import CsvSplit, argument_parser, read_table
from sources import find_file, run_script

CATEGORICAL = ["season", "mnth", "hr", "holiday", "weekday", "workingday", "weathersit"]
NUMERIC = ["temp", "atemp", "hum", "windspeed"]
TARGET = "cnt"
SPLITS = ["paper", "december", "night"]


def split(source: Path | str, kind: str = "paper", seed: int = 0) -> CsvSplit:
    columns = [*CATEGORICAL, *NUMERIC, TARGET]
    frame = read_table(find_file(source, "hour.csv"), ["dteday", *columns])
    month = frame["dteday"].str[:7]
    if kind == "night":
        chance = np.where(frame["hr"].between(7, 20), 0.2, 0.85)
        is_drawn = np.random.default_rng(seed).random(len(frame)) < chance
        in_train, in_test = (month >= "2012") & is_drawn, (month >= "2012") & ~is_drawn
    else:
        in_train = month.between("2011-03", "2011-11")
        in_test = month.between("2011-12", {"paper": "2012-03", "december": "2011-12"}[kind])
    flags = ["--target", TARGET, "--log-target", "--categorical", ",".join(CATEGORICAL)]
    return CsvSplit(frame.loc[in_train, columns], frame.loc[in_test, columns], flags)


def main() -> None:
    parser = argument_parser(__doc__, "hour.csv, or its folder")
    parser.add_argument("--split", choices=SPLITS, default="paper")
    parser.add_argument("--seed", type=int, default=0, help="for the night split")
    options = parser.parse_args()
    print(shlex.join(split(options.source, options.split, options.seed).write(options.out)))


if __name__ == "__main__":
    run_script(main)
