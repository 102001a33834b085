"""Joins and splits the IEEE-CIS Fraud Detection files, and prints the options for them."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from csv_split import CsvSplit, argument_parser, read_table
from sources import find_file, run_script

ID = "TransactionID"
TIME = "TransactionDT"
TARGET = "isFraud"
CODES = [*(f"card{i}" for i in range(1, 7)), "addr1", "addr2", *(f"id_{i}" for i in range(12, 39))]
SPLITS = ["time", "kaggle"]


def read_joined(folder: Path, part: str) -> pd.DataFrame:
    needed = [ID, TIME, TARGET] if part == "train" else [ID, TIME]
    transactions = read_table(find_file(folder, f"{part}_transaction.csv"), needed)
    identities = read_table(find_file(folder, f"{part}_identity.csv"), [ID])
    # The test file spells id_01 as id-01.
    identities.columns = identities.columns.str.replace("-", "_")
    return transactions.merge(identities, on=ID, how="left")


def redundant_v_columns(train: pd.DataFrame, keep: int) -> list[str]:
    """Picks one of the most correlated pair of V columns, again and again, until `keep` remain."""
    columns = train.filter(regex=r"^V\d+$")
    sample = columns.iloc[:: 1 + len(train) // 20000]
    likeness = np.nan_to_num(np.abs(sample.corr().to_numpy()))
    np.fill_diagonal(likeness, -1)
    redundant = []
    for _ in range(columns.shape[1] - max(keep, 1)):
        later = max(np.unravel_index(likeness.argmax(), likeness.shape))
        likeness[later, :] = likeness[:, later] = -1
        redundant.append(columns.columns[later])
    return redundant


def split(folder: Path | str, kind: str = "time", v_columns: int = 120) -> CsvSplit:
    """`time` tests on the last quarter of the labelled rows, `kaggle` on the unlabelled files."""
    if Path(folder).is_file():
        raise ValueError(f"{folder} is a file; name the folder that holds the competition's files")
    train = read_joined(Path(folder), "train")
    if kind == "kaggle":
        test = read_joined(Path(folder), "test")
    else:
        is_early = train[TIME] <= train[TIME].quantile(0.75)
        train, test = train[is_early], train[~is_early]
    unused = [TIME, *redundant_v_columns(train, v_columns)]
    codes = ",".join(name for name in CODES if name in train)
    flags = ["--target", TARGET, "--id", ID, "--categorical", codes]
    return CsvSplit(train.drop(columns=unused), test.drop(columns=unused), flags)


def main() -> None:
    parser = argument_parser(__doc__, "the folder with train_transaction.csv and the other files")
    parser.add_argument("--split", choices=SPLITS, default="time")
    parser.add_argument("--v-columns", type=int, default=120, help="how many V columns to keep")
    options = parser.parse_args()
    print(shlex.join(split(options.source, options.split, options.v_columns).write(options.out)))


if __name__ == "__main__":
    run_script(main)
