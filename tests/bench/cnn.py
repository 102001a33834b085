"""An epoch of the paper's MNIST classifier: against PyTorch on one core, and on two ranks."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import mnist_occlusion
import torch
from harness import DATA, summary
from torch import nn

BATCH = 64
ROUNDS = 3


def our_epoch(data: Path, ranks: int) -> float:
    result = summary(
        *("train", "--train", f"{data}:/train", "--target", f"{data}:/train_labels"),
        *("--test", f"{data}:/test", "--method", "baseline", "--out", data.with_name("model.h5")),
        *("--epochs", 1, "--batch", BATCH, "--validation", 0),
        ranks=ranks,
    )
    return result["phases"]["train"]["seconds"]


def torch_epoch(digits: mnist_occlusion.Digits) -> float:
    layout = torch.channels_last  # faster on a CPU than the default
    images = torch.tensor(digits.train).unsqueeze(1) / 255
    labels = torch.tensor(digits.train_labels).long()
    network = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(7 * 7 * 32, 10)),
    ).to(memory_format=layout)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def step(rows: torch.Tensor) -> None:
        optimiser.zero_grad()
        logits = network(images[rows].to(memory_format=layout))
        nn.functional.cross_entropy(logits, labels[rows]).backward()
        optimiser.step()

    batches = torch.randperm(len(images)).split(BATCH)
    for rows in batches[:10]:
        step(rows)
    start = time.perf_counter()
    for rows in batches:
        step(rows)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=DATA / "mnist")
    options = parser.parse_args()
    torch.set_num_threads(1)
    digits = mnist_occlusion.split(options.source)
    with tempfile.TemporaryDirectory() as folder:
        data = digits.write(Path(folder))
        rounds = [
            (our_epoch(data, 1), our_epoch(data, 2), torch_epoch(digits)) for _ in range(ROUNDS)
        ]
    names = ["mmd_dist, one rank", "mmd_dist, two ranks", f"PyTorch {torch.__version__}"]
    one_rank = statistics.median(seconds[0] for seconds in rounds)
    print(f"{len(digits.train):,} digits, batch {BATCH}, Adam\n")
    print("| Program | Seconds an epoch | Each round | Speed against one rank |")
    print("| --- " * 4 + "|")
    for name, seconds in zip(names, zip(*rounds, strict=True), strict=True):
        median, each = statistics.median(seconds), ", ".join(f"{s:.2f}" for s in seconds)
        print(f"| {name} | {median:.2f} | {each} | {one_rank / median:.2f} |")


if __name__ == "__main__":
    main()
