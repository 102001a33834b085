"""The slides' problem on 2,000 Covertype rows: both our solvers beside cvxopt, on one core.

Our times include building the Gram matrix. cvxopt is handed it, with sparse constraints.
"""

import numpy as np
from splits import print_header, print_row, run_kmm, scratch_folder, timed, versions, write_split
from weights import gram_and_kappa, objective, solve_with_cvxopt, standardise

with scratch_folder():
    split = write_split("covertype", 2000, 10000)
    ours = {}
    for solver in ("iterative", "ipm"):
        runs = [
            run_kmm("--method", "exact", "--preset", "paper", "--solver", solver) for _ in range(3)
        ]
        ours[solver] = runs[0][0], np.median([run["phases"]["solve"]["seconds"] for _, run in runs])

tables = standardise(split.train.values, split.test.values)
gram, kappa = gram_and_kappa(*tables, runs[0][1]["sigma"])
best, their_seconds = timed(solve_with_cvxopt, gram, kappa, 1000, 1 - 1 / np.sqrt(2000))
their_objective = objective(gram, kappa, best)

print_header("Solver", "Seconds", "Times cvxopt", "Objective above cvxopt's, relative")
print_row(versions("cvxopt"), f"{their_seconds:.2f}", 1, 0)
for solver, (weights, seconds) in ours.items():
    excess = (objective(gram, kappa, weights) - their_objective) / abs(their_objective)
    print_row(solver, f"{seconds:.3f}", f"{their_seconds / seconds:.0f}", f"{excess:.1e}")
