"""Draws a biased training table from Covertype, KDD Cup 1999 or MNIST, with its true weights."""

import argparse
import functools
import gzip
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from sources import find_file, run_script

COVERTYPE_COLUMNS = [
    "Elevation",
    "Aspect",
    "Slope",
    "Horizontal_Distance_To_Hydrology",
    "Vertical_Distance_To_Hydrology",
    "Horizontal_Distance_To_Roadways",
    "Hillshade_9am",
    "Hillshade_Noon",
    "Hillshade_3pm",
    "Horizontal_Distance_To_Fire_Points",
    *(f"Wilderness_Area{i}" for i in range(1, 5)),
    *(f"Soil_Type{i}" for i in range(1, 41)),
]

# The file's columns in order; a star marks those that are not continuous.
KDD_FILE_COLUMNS = """
    duration *protocol_type *service *flag src_bytes dst_bytes *land wrong_fragment urgent hot
    num_failed_logins *logged_in num_compromised root_shell su_attempted num_root
    num_file_creations num_shells num_access_files num_outbound_cmds *is_host_login *is_guest_login
    count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate
    diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
    dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
    dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate
    *label
"""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    values: np.ndarray  # raw, and integers where the source has them
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.columns, self.values[rows], self.labels[rows])


@dataclass(frozen=True)
class BiasedSplit:
    train: Table
    test: Table
    weights: np.ndarray  # 1/p for each training row, scaled to average 1

    def write(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in (("train", self.train), ("test", self.test)):
            with h5py.File(folder / f"{name}.h5", "w") as file:
                file.create_dataset("data", data=table.values).attrs["columns"] = table.columns
        with h5py.File(folder / "truth.h5", "w") as file:
            file["weights"] = self.weights
            file["train_labels"] = self.train.labels
            file["test_labels"] = self.test.labels


def read_csv(path: Path, width: int) -> pd.DataFrame:
    """Reads a file with or without a header."""
    first = pd.read_csv(path, header=None, nrows=1)
    if first.shape[1] != width:
        raise ValueError(f"{path} has {first.shape[1]} columns, where this data set has {width}")
    return pd.read_csv(path, header=None, skiprows=int(isinstance(first.iat[0, 0], str)))


def read_covertype(source: Path | str) -> Table:
    path = find_file(source, "covtype.data", "covertype.csv")
    cells = read_csv(path, len(COVERTYPE_COLUMNS) + 1).to_numpy(np.int32)
    return Table(COVERTYPE_COLUMNS, cells[:, :-1], cells[:, -1])


def read_kdd(source: Path | str) -> Table:
    """The 34 continuous columns. The label is 1 for an attack."""
    path = find_file(source, "kddcup.data_10_percent", "kddcup.data")
    names = KDD_FILE_COLUMNS.split()
    frame = read_csv(path, len(names)).set_axis(names, axis=1)
    columns = [name for name in names if not name.startswith("*")]
    is_attack = frame["*label"] != "normal."
    return Table(columns, frame[columns].to_numpy(np.float64), is_attack.to_numpy(np.int32))


def read_idx(path: Path) -> np.ndarray:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if len(content) < 4 or content[:3] != b"\0\0\x08":
        raise ValueError(f"{path} is not an IDX file of bytes")
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def read_mnist(source: Path | str) -> Table:
    """The 60,000 training images. Their labels lie in the same folder."""
    path = find_file(source, "train-images-idx3-ubyte")
    images = read_idx(path)
    labels = read_idx(find_file(path.parent, "train-labels-idx1-ubyte"))
    pixels = images.reshape(len(images), -1)
    return Table([f"pixel{i}" for i in range(pixels.shape[1])], pixels, labels)


READERS = {"covertype": read_covertype, "kdd": read_kdd, "mnist": read_mnist}


@functools.cache
def load(name: str, source: Path | str) -> Table:
    """Parses a data set once in a process, however many splits are drawn from it."""
    return READERS[name](source)


def log_selection_odds(values: np.ndarray) -> np.ndarray:
    """−‖x − x̄‖²/σ on columns scaled to [0, 1], σ being the deviation of the squared distances."""
    centre = values.mean(axis=0, dtype=np.float64)
    span = values.max(axis=0).astype(np.float64) - values.min(axis=0)
    scale = np.divide(1, span**2, out=np.zeros_like(span), where=span > 0)
    blocks = np.array_split(values, 1 + values.size // 2**17)
    distances = np.concatenate([(block - centre) ** 2 @ scale for block in blocks])
    return -distances / (distances.std() or 1)


def draw(table: Table, n_train: int = 8000, n_test: int = 42000, seed: int = 0) -> BiasedSplit:
    """Takes n_train + n_test random rows, and draws the training rows from them with the bias."""
    if min(n_train, n_test) < 1 or n_train + n_test > len(table.values):
        raise ValueError(
            f"cannot draw {n_train:,} training and {n_test:,} test rows from {len(table.values):,}"
        )
    random = np.random.default_rng(seed)
    pool = table.take(random.choice(len(table.values), n_train + n_test, replace=False))
    log_odds = log_selection_odds(pool.values)
    # The largest Gumbel-perturbed log odds are a draw without replacement, and nothing underflows.
    order = np.argsort(-(log_odds + random.gumbel(size=len(log_odds))))
    train, test = np.sort(order[:n_train]), np.sort(order[n_train:])
    weights = np.exp(log_odds[train].min() - log_odds[train])
    return BiasedSplit(pool.take(train), pool.take(test), weights / weights.mean())


def nmse(weights: np.ndarray, truth: np.ndarray) -> float:
    """The mean squared difference between two sets of weights, each scaled to sum to 1."""
    weights, truth = np.ravel(weights).astype(np.float64), np.ravel(truth).astype(np.float64)
    return float(np.mean((weights / weights.sum() - truth / truth.sum()) ** 2))


def relative_nmse(weights: np.ndarray, truth: np.ndarray) -> float:
    """NMSE as a multiple of uniform weights' NMSE: under 1 is better than doing nothing."""
    return nmse(weights, truth) / nmse(np.ones(len(truth)), truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=READERS)
    parser.add_argument("source", type=Path, help="the downloaded file, or its folder")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument("--train-rows", type=int, default=8000)
    parser.add_argument("--test-rows", type=int, default=42000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table = load(options.name, options.source)
    draw(table, options.train_rows, options.test_rows, options.seed).write(options.out)
    print(f"--train {options.out / 'train.h5'} --test {options.out / 'test.h5'}")


if __name__ == "__main__":
    run_script(main)
