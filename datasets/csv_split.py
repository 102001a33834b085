"""What the scripts that write train.csv and test.csv share."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class CsvSplit:
    """Every column is a feature, the target or the id. Missing cells are NaN, and written empty."""

    train: pd.DataFrame
    test: pd.DataFrame
    flags: list[str]  # the mmd_dist options that describe the columns

    def write(self, folder: Path | str) -> list[str]:
        """Returns the arguments that give these tables to `mmd_dist train`."""
        train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
        train.parent.mkdir(parents=True, exist_ok=True)
        self.train.to_csv(train, index=False)
        self.test.to_csv(test, index=False)
        return ["--train", str(train), "--test", str(test), *self.flags]


def read_table(path: Path, needed: Sequence[str], missing: str = "") -> pd.DataFrame:
    """Only `missing` is a missing cell: "None" and "NA" can be real levels."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[missing], low_memory=False)
    absent = [name for name in needed if name not in frame]
    if absent:
        raise ValueError(f"{path} has no column {absent[0]}; is it the right file?")
    return frame


def argument_parser(description: str | None, source: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("source", type=Path, help=source)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    return parser
