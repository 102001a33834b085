"""Training speed beside PyTorch on one core, the gain from a second rank, and full-batch memory."""

import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import torch
from harness import BUILD, ONE_NODE, summary

SIGMAS = [1, 2, 4, 8, 16, 32]
ROUNDS = 3


def mean_kernel(x, y, without_diagonal):
    distances = torch.addmm(x.square().sum(1)[:, None] + y.square().sum(1), x, y.T, alpha=-2)
    total = sum(torch.exp(distances * (-0.5 / sigma**2)).sum() for sigma in SIGMAS)
    if without_diagonal:
        return (total - len(SIGMAS) * len(x)) / (len(x) * (len(x) - 1))
    return total / (len(x) * len(y))


def mmd2(x, y):
    return mean_kernel(x, x, True) + mean_kernel(y, y, True) - 2 * mean_kernel(x, y, False)


def median_seconds(function, repeats):
    seconds = []
    for _ in range(repeats + 2):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[2:])


def torch_loss_seconds():
    x, y = (torch.randn(256, 16).add(shift).requires_grad_() for shift in (0, 0.25))
    return median_seconds(lambda: torch.autograd.grad(mmd2(x, y), (x, y)), 9)


def our_loss_seconds():
    program = BUILD / "tests" / "bench_mmd_loss"
    printed = subprocess.run([program], env=os.environ | ONE_NODE, capture_output=True, check=True)
    return json.loads(printed.stdout)["seconds"]


def relu_layers(widths):
    pairs = itertools.pairwise(widths)
    return [layer for pair in pairs for layer in (torch.nn.Linear(*pair), torch.nn.ReLU())]


def torch_step_seconds(trained):
    """The networks and losses of the run that `trained` describes, on one fixed batch."""
    settings, width = trained["settings"], trained["inputs"]["features"]
    batch, hidden, masker_hidden = settings["batch"], settings["hidden"], settings["masker_hidden"]
    body = torch.nn.Sequential(*relu_layers([width, *hidden]))
    head = torch.nn.Linear(hidden[-1], 1)
    masker = torch.nn.Sequential(
        *relu_layers([width, *masker_hidden]), torch.nn.Linear(masker_hidden[-1], 1)
    )
    optimiser = torch.optim.Adam([*body.parameters(), *head.parameters()], 0.005, fused=True)
    masker_optimiser = torch.optim.Adam(masker.parameters(), 0.005, fused=True)
    train, test, targets = torch.randn(batch, width), torch.randn(batch, width), torch.randn(batch)
    test[:, -1] = torch.arange(batch) % 3 == 0
    train[:, -1] = 0

    def hide(amount):
        return torch.cat([(1 - amount) * train[:, :1], train[:, 1:-1], amount], 1)

    def descend(which, loss):
        which.zero_grad()
        loss.backward()
        which.step()

    def step():
        noisy = masker(train) + torch.rand(batch, 1).logit(1e-7)
        descend(masker_optimiser, mmd2(hide(torch.sigmoid(noisy / 0.5)), test))
        embedding = body(torch.cat([hide((noisy > 0).float()), test]))
        scaled = 4 * embedding / embedding.var(0, correction=0).sum().sqrt()
        task = torch.nn.functional.mse_loss(head(embedding[:batch])[:, 0], targets)
        descend(optimiser, task + 10 * mmd2(scaled[:batch], scaled[batch:]))

    return median_seconds(step, 100)


def step_seconds(trained):
    return trained["phases"]["train"]["seconds"] / trained["settings"]["steps"]


def show(label, ours, theirs):
    print(f"{label:52}{ours * 1e3:10.3f}{theirs * 1e3:10.3f}{theirs / ours:8.2f}", flush=True)


def main():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print(f"PyTorch {version('torch')}; the best of {ROUNDS} rounds in turn, in milliseconds")
    print(f"{'':52}{'mmd_dist':>10}{'PyTorch':>10}{'ratio':>8}")
    rounds = [(our_loss_seconds(), torch_loss_seconds()) for _ in range(ROUNDS)]
    show("MMD² and gradient, 256 + 256 rows of 16", *map(min, zip(*rounds, strict=True)))
    with tempfile.TemporaryDirectory() as folder:
        sizes = ["--train-rows", 5000, "--test-rows", 5000]
        made = summary("generate", "missingness", "--out", folder, *sizes)
        synthetic = ["--train", made["train"], "--test", made["test"], "--target", "y"]
        paper_nets = ["--hidden", "16,16,16", "--masker-hidden", "32,32,20"]
        cases = {"synthetic, the paper's networks": synthetic + paper_nets, "synthetic": synthetic}

        def train(*flags, ranks=1):
            out = Path(folder, "model.h5")
            return summary("train", *flags, "--method", "hybrid", "--out", out, ranks=ranks)

        for name, tables in cases.items():
            runs = (train(*tables, "--no-guard", "--steps", 1000) for _ in range(ROUNDS))
            rounds = [(step_seconds(run), torch_step_seconds(run)) for run in runs]
            show(f"Hybrid step, {name}", *map(min, zip(*rounds, strict=True)))

        print(f"\n{'':52}{'2 ranks':>10}{'1 rank':>10}{'ratio':>8}")
        large = [*synthetic, "--validation", 0, "--batch", 4096, "--steps", 12]
        rounds = [[step_seconds(train(*large, ranks=n)) for n in (2, 1)] for _ in range(ROUNDS)]
        show("Hybrid step with the guard, batch 4,096", *map(min, zip(*rounds, strict=True)))

        full = train(*synthetic, "--validation", 0, "--batch", 5000, "--steps", 2)
        megabytes = full["peak_bytes_per_rank"] / 1e6
        print(f"\nFull batches of 5,000 + 5,000 rows: {megabytes:.0f} MB at peak")


if __name__ == "__main__":
    main()
