"""The paper's Table 4: accuracy on MNIST test digits that are occluded by class."""

import argparse
import resource
import statistics
import tempfile
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import mnist_occlusion
import numpy as np
from harness import DATA, summary
from mnist_occlusion import LOSE_ROWS

ERASED = f"{12 / 28:.4f}"
ERASE = ["--method", "mask", "--masker", "erase", "--erase-area"]
# The training array, the options, and the paper's accuracy.
MODELS = {
    "baseline": ("train", ["--method", "baseline"], 0.873),
    "erase-v1": ("train", [*ERASE, ERASED], 0.934),
    "erase-v2": ("train", [*ERASE, f"0,{ERASED}"], 0.950),
    "repr": ("train", ["--method", "repr"], 0.959),
    "mask": ("train", ["--method", "mask"], 0.972),
    "hybrid": ("train", ["--method", "hybrid"], 0.972),
    "auto": ("train", [], 0.972),
    "golden": ("golden", ["--method", "baseline"], 0.987),
    "sampled": ("train", ["--method", "mask", "--masker", "sampled"], None),
}
REPEATED = ["mask", "hybrid"]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train_and_score(data: Path, name: str, seed: int, ranks: int) -> tuple[float, float]:
    """Returns the accuracy, and the CPU seconds of training."""
    array, flags, _ = MODELS[name]
    model = data.with_name("model.h5")
    start = cpu_seconds()
    summary(
        *("train", "--train", f"{data}:/{array}", "--target", f"{data}:/train_labels"),
        *("--test", f"{data}:/test", "--task", "classification", "--seed", seed),
        *("--out", model, *flags),
        ranks=ranks,
        timeout=None,
    )
    seconds = cpu_seconds() - start
    scored = summary(
        *("predict", "--model", model, "--data", f"{data}:/test"),
        *("--target", f"{data}:/test_labels", "--out", data.with_name("predictions.h5")),
    )
    return scored["metrics"]["accuracy"], seconds


def print_table(data: Path, options: argparse.Namespace) -> None:
    print("| Model | Paper | Accuracy | Each seed | CPU seconds a run |\n" + "| --- " * 5 + "|")
    for name in options.models:
        seeds = options.seeds if name in REPEATED else options.seeds[:1]
        runs = [train_and_score(data, name, seed, options.ranks) for seed in seeds]
        accuracies, seconds = zip(*runs, strict=True)
        paper = MODELS[name][2]
        cells = [
            name,
            f"{paper:.3f}" if paper else "",
            f"{statistics.mean(accuracies):.3f}",
            ", ".join(f"{accuracy:.4f}" for accuracy in accuracies),
            f"{statistics.mean(seconds):.0f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


def draw_masks(data: Path, digits: mnist_occlusion.Digits, options: argparse.Namespace) -> None:
    """As the paper's Figure 9: the first training digits of each class, with the masks in red."""
    out = data.with_name("masked.h5")
    summary(
        *("mask", "--train", f"{data}:/train", "--test", f"{data}:/test", "--copies", 1),
        *("--seed", options.seeds[0], "--out", out),
        ranks=options.ranks,
        timeout=None,
    )
    with h5py.File(out) as file:
        hidden = np.stack([np.isnan(file[str(pixel)]) for pixel in range(28 * 28)], axis=1)
    hidden = hidden.reshape(-1, 28, 28)
    labels = digits.train_labels
    true = np.isnan(digits.golden)
    other = np.isnan(mnist_occlusion.occlude(digits.train, ~np.isin(labels, LOSE_ROWS)))
    is_right = (hidden != true).sum((1, 2)) < (hidden != other).sum((1, 2))
    print(f"\n{is_right.mean():.1%} of masks are nearer their own class's occlusion than the other")
    print("by digit:", ", ".join(f"{is_right[labels == digit].mean():.0%}" for digit in range(10)))

    shown = np.array([np.flatnonzero(labels == digit)[:16] for digit in range(10)])
    ink, mask = digits.train[shown, ..., None] / 255, hidden[shown, ..., None]
    colours = np.where(mask, [0.45, 0, 0] + 0.3 * ink, ink)
    plt.imsave(options.picture, np.hstack(np.hstack(colours)).repeat(2, 0).repeat(2, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=DATA / "mnist")
    parser.add_argument("--models", nargs="*", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--held-out", type=int, default=0, help="score on training digits")
    parser.add_argument("--picture", type=Path, help="also draw masked digits to this PNG file")
    options = parser.parse_args()
    digits = mnist_occlusion.split(options.source, options.held_out)
    with tempfile.TemporaryDirectory() as folder:
        data = digits.write(Path(folder))
        print_table(data, options)
        if options.picture:
            draw_masks(data, digits, options)


if __name__ == "__main__":
    main()
