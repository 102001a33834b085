"""The whole kmm command beside adapt's KMM, on 8,000 + 42,000 Covertype rows and one core.

Our time runs from starting the process to the written file. adapt's is its fit_weights call alone,
on arrays that are already scaled, with our bandwidth and its own defaults.
"""

import numpy as np
from adapt.instance_based import KMM
from selection_bias import relative_nmse
from splits import print_header, print_row, run_kmm, scratch_folder, timed, versions, write_split
from weights import standardise

with scratch_folder():
    split = write_split("covertype")
    runs = {
        method: [run_kmm("--method", method) for _ in range(5)]
        for method in ("evfkmm", "exact", "landmark")
    }

sigma = runs["evfkmm"][0][1]["sigma"][0]
peer = KMM(gamma=1 / (2 * sigma**2), verbose=0, random_state=0)
theirs, their_seconds = timed(peer.fit_weights, *standardise(split.train.values, split.test.values))

print_header("Tool", "Seconds", "Times adapt", "NMSE, as a multiple of uniform weights'")
print_row(
    versions("adapt"), f"{their_seconds:.1f}", 1, f"{relative_nmse(theirs, split.weights):.2f}"
)
for method, repeats in runs.items():
    seconds = np.median([result["wall"] for _, result in repeats])
    error = relative_nmse(repeats[0][0], split.weights)
    print_row(
        f"mmd_dist, {method}", f"{seconds:.2f}", f"{their_seconds / seconds:.1f}", f"{error:.2f}"
    )
