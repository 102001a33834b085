"""Occludes MNIST's test digits by class, and prints the mmd_dist options that name the arrays."""

import argparse
import gzip
import shlex
from dataclasses import dataclass, fields
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from sources import find_file, run_script

HIDDEN_LINES = 12
LOSE_ROWS = [1, 4, 5, 7]


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    if content[:4] != bytes([0, 0, 8, dimensions]):
        raise ValueError(f"{path} is not an IDX file of bytes with {dimensions} dimensions")
    shape = np.frombuffer(content, ">u4", dimensions, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape)


def read_digits(folder: Path | str, part: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    return (
        read_idx(find_file(folder, f"{part}-images-idx3-ubyte"), 3),
        read_idx(find_file(folder, f"{part}-labels-idx1-ubyte"), 1),
    )


def occlude(images: NDArray[np.uint8], labels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """NaN in the last 12 rows of the digits 1, 4, 5 and 7, and the last 12 columns of the rest."""
    occluded = images.astype(np.float32)
    loses_rows = np.isin(labels, LOSE_ROWS)
    occluded[loses_rows, -HIDDEN_LINES:, :] = np.nan
    occluded[~loses_rows, :, -HIDDEN_LINES:] = np.nan
    return occluded


@dataclass
class Digits:
    train: NDArray[np.uint8]
    train_labels: NDArray[np.uint8]
    test: NDArray[np.float32]
    test_labels: NDArray[np.uint8]
    golden: NDArray[np.float32]  # the training digits under the true occlusion

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "mnist.h5"
        with h5py.File(path, "w") as file:
            for field in fields(self):
                file[field.name] = getattr(self, field.name)
        return path


def split(source: Path | str, held_out: int = 0) -> Digits:
    """With `held_out`, that many training digits stand in for the test digits, for tuning."""
    train, train_labels = read_digits(source, "train")
    if not 0 <= held_out < len(train):
        raise ValueError(f"--held-out must be from 0 to {len(train) - 1}, not {held_out}")
    if held_out:
        test, test_labels = train[-held_out:], train_labels[-held_out:]
        train, train_labels = train[:-held_out], train_labels[:-held_out]
    else:
        test, test_labels = read_digits(source, "t10k")
    occluded = occlude(test, test_labels)
    return Digits(train, train_labels, occluded, test_labels, occlude(train, train_labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder with MNIST's four IDX files")
    parser.add_argument("--out", type=Path, required=True, help="the folder for mnist.h5")
    parser.add_argument(
        "--held-out", type=int, default=0, help="test on this many training digits instead"
    )
    options = parser.parse_args()
    path = split(options.source, options.held_out).write(options.out)
    names = {"--train": "train", "--target": "train_labels", "--test": "test"}
    print(shlex.join(word for flag, name in names.items() for word in (flag, f"{path}:/{name}")))


if __name__ == "__main__":
    run_script(main)
