"""The paper's Table 1: auto and the seven methods with default settings, and the splits on which
matching does harm. The defaults were chosen on seeds below 100."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bike
import diabetes130
import ieee_cis
from harness import DATA, summary

METHODS = ["baseline", "weighted", "dan", "jan", "repr", "mask", "hybrid"]
PAPER = {
    "synthetic": [17.682, 17.666, 0.753, 0.820, 2.303, 2.573, 0.331],
    "bike": [116.2, 116.5, 106.3, 107.4, 107.7, 106.1, 98.7],
    "ieee-cis": [0.8629, None, 0.8591, 0.8630, 0.8644, 0.8725, 0.8722],
}


@dataclass(frozen=True)
class Experiment:
    metric: str
    write: Callable[[Path, int], list[str]]  # the tables for a seed; returns train's arguments
    variants: dict[str, list[str]]
    varies_with_seed: bool = False


def synthetic(folder: Path, seed: int) -> list[str]:
    made = summary("generate", "missingness", "--out", folder, "--seed", seed)
    return ["--train", made["train"], "--test", made["test"], "--target", "y"]


def bike_split(kind: str) -> Callable[[Path, int], list[str]]:
    return lambda folder, seed: bike.split(DATA / "bike", kind, seed).write(folder)


def experiments(ieee_folder: Path | None) -> dict[str, Experiment]:
    methods = {name: ["--method", name] for name in METHODS}
    methods["auto"] = []
    methods["weighted"].append("--weights")  # solved once for all seeds
    random_masks = {
        f"{name}, random masks": ["--method", name, "--masker", "random"]
        for name in ("mask", "hybrid")
    }
    drifted = {"auto, x1 drifted": ["--drifted", "x1"]}
    weighed = {"hybrid, KMM weights": ["--method", "hybrid", "--weights"]}
    harm = {
        "baseline": methods["baseline"],
        "hybrid": methods["hybrid"],
        "hybrid, no guard": ["--method", "hybrid", "--no-guard"],
        **weighed,
    }
    return {
        "synthetic": Experiment(
            "mse", synthetic, methods | random_masks | drifted, varies_with_seed=True
        ),
        "bike": Experiment("rmse", bike_split("paper"), methods | random_masks | weighed),
        "diabetes130": Experiment(
            "auc", lambda folder, _: diabetes130.split(DATA / "diabetes130").write(folder), methods
        ),
        "night": Experiment("rmse", bike_split("night"), harm, varies_with_seed=True),
        "december": Experiment("rmse", bike_split("december"), harm),
        "ieee-cis": Experiment(
            "auc", lambda folder, _: ieee_cis.split(ieee_folder).write(folder), methods
        ),
    }


def kmm_weights(folder: Path, tables: list[str]) -> Path:
    path = folder / "weights.h5"
    if not path.exists():
        summary("kmm", *(word for word in tables if word != "--log-target"), "--out", path)
    return path


def score(folder: Path, tables: list[str], flags: list[str], seed: int, metric: str):
    if flags[-1:] == ["--weights"]:
        flags = [*flags, kmm_weights(folder, tables)]
    model = folder / "model.h5"
    trained = summary("train", *tables, *flags, "--seed", seed, "--out", model)
    scored = summary("predict", "--model", model, "--data", tables[tables.index("--test") + 1])
    return scored["metrics"][metric], (trained.get("matching") or {}).get("backed_off", False)


def run_experiment(name: str, experiment: Experiment, seeds: range) -> None:
    results = {variant: [] for variant in experiment.variants}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            if seed == seeds[0] or experiment.varies_with_seed:
                folder = Path(scratch, str(seed))
                tables = experiment.write(folder, seed)
            for variant, flags in experiment.variants.items():
                results[variant].append(score(folder, tables, flags, seed, experiment.metric))
            print(name, seed, *(f"{runs[-1][0]:.5g}" for runs in results.values()), file=sys.stderr)
    paper = dict(zip(METHODS, PAPER[name], strict=True)) if name in PAPER else {}
    print(f"\n{name}: test {experiment.metric.upper()}, seeds {seeds[0]} to {seeds[-1]}")
    print(f"{'':24}{'mean':>9}{'sd':>9}{'least':>9}{'most':>9}{'paper':>9}{'backed off':>12}")
    for variant, runs in results.items():
        scores, backed_off = zip(*runs, strict=True)
        deviation = statistics.stdev(scores) if len(scores) > 1 else 0
        figures = (statistics.mean(scores), deviation, min(scores), max(scores))
        print(
            f"{variant:24}{''.join(f'{figure:9.4g}' for figure in figures)}"
            f"{paper.get(variant) or '':>9}{sum(backed_off) or '':>12}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=["synthetic", "bike", "diabetes130"],
        help="any of synthetic, bike and diabetes130 (the default), night, december, ieee-cis",
    )
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--ieee-cis", type=Path, help="the folder of Kaggle's files")
    options = parser.parse_args()
    known = experiments(options.ieee_cis)
    for name in options.names:
        if name not in known or (name == "ieee-cis" and not options.ieee_cis):
            parser.error(f"cannot run {name}; see --help")
    for name in options.names:
        run_experiment(
            name, known[name], range(options.first_seed, options.first_seed + options.seeds)
        )


if __name__ == "__main__":
    main()
