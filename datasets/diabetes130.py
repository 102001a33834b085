"""Splits Diabetes 130-US Hospitals by encounter number, and prints the options that describe it."""

import shlex
from pathlib import Path

from csv_split import CsvSplit, argument_parser, read_table
from sources import find_file, run_script

ID = "encounter_id"
TARGET = "readmitted"
CODES = ["admission_type_id", "discharge_disposition_id", "admission_source_id"]
DIAGNOSES = ["diag_1", "diag_2", "diag_3"]
LAST_TRAINING_ENCOUNTER = 152388987


def split(source: Path | str) -> CsvSplit:
    """The target is 1 for a readmission within 30 days."""
    path = find_file(source, "diabetic_data.csv")
    frame = read_table(path, [ID, TARGET, "patient_nbr", *CODES, *DIAGNOSES], missing="?")
    frame = frame.drop(columns="patient_nbr")
    frame[TARGET] = (frame[TARGET] == "<30").astype(int)
    is_early = frame[ID] <= LAST_TRAINING_ENCOUNTER
    flags = ["--target", TARGET, "--id", ID, "--categorical", ",".join(CODES + DIAGNOSES)]
    return CsvSplit(frame[is_early], frame[~is_early], flags)


def main() -> None:
    options = argument_parser(__doc__, "diabetic_data.csv, or its folder").parse_args()
    print(shlex.join(split(options.source).write(options.out)))


if __name__ == "__main__":
    run_script(main)
