"""mmd_dist beside other ways to get weights, on 8,000 + 42,000 rows and one core.

Our time is the whole command's. A peer's leaves out starting Python, imports, reading and scaling;
its memory is its process's. The downstream model is a linear classifier, fitted with the weights.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from selection_bias import relative_nmse
from sklearn.linear_model import RidgeClassifier
from splits import FOLDERS, print_header, print_row, run_kmm, scratch_folder, versions, write_split
from weights import standardise

OURS = {
    "default": (),
    "evfkmm, learned": ("--method", "evfkmm", "--kernel", "learned"),
    **{
        method: ("--kernel", "gaussian", "--method", method)
        for method in ("landmark", "evfkmm", "exact")
    },
}
PEERS = {
    "adapt": "adapt KMM",
    "skada": "skada KMM",
    "pytorch": "PyTorch KMM",
    "keops": "KeOps density ratio",
    "densratio": "densratio uLSIF",
    "logistic": "Logistic odds",
    "boosting": "Boosted odds",
}


def run_peer(name, sigma, limit):
    command = [
        sys.executable,
        Path(__file__).resolve().parent / "peer_weights.py",
        name,
        str(sigma),
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=limit)
    return np.load("peer.npy"), json.loads(Path("peer.json").read_text())


def compare(name, options):
    split = write_split(name)
    train, test = standardise(split.train.values, split.test.values)
    np.save("train.npy", train)
    np.save("test.npy", test)

    ours = {title: run_kmm(*flags) for title, flags in OURS.items()}

    def show(title, weights, result=None):
        weights = np.maximum(np.ravel(weights), 0)
        model = RidgeClassifier().fit(train, split.train.labels, weights / weights.mean())
        cost = ["", "", ""]
        if result:
            seconds, megabytes = result["wall"], result["peak_bytes_per_rank"] / 1e6
            cost = [
                f"{seconds:.2f}",
                f"{seconds / ours['default'][1]['wall']:.1f}",
                f"{megabytes:,.0f}",
            ]
        error = 1 - model.score(test, split.test.labels)
        print_row(title, *cost, f"{relative_nmse(weights, split.weights):.2f}", f"{error:.2%}")

    print_header(name, "Seconds", "Times the default's", "Peak MB", "NMSE", "Downstream error")
    show("No weights", np.ones(len(train)))
    show("True weights", split.weights)
    for method, (weights, result) in ours.items():
        show(f"mmd_dist {method}", weights, result)
    for peer in options.peers:
        try:
            show(PEERS[peer], *run_peer(peer, ours["exact"][1]["sigma"][0], options.limit))
        except subprocess.TimeoutExpired:
            print_row(PEERS[peer], f"over {options.limit}", "", "", "", "")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", nargs="+", choices=FOLDERS, default=list(FOLDERS))
parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
parser.add_argument("--limit", type=int, default=400, help="seconds after which a peer is stopped")
options = parser.parse_args()
print(versions("adapt", "skada", "torch", "pykeops", "densratio", "scikit-learn"))
for name in options.data:
    with scratch_folder():
        compare(name, options)
