"""The slides' problem on 2,000 Covertype rows: both our solvers beside cvxopt, on one core.

Our times include building the Gram matrix. cvxopt is handed it, and is run with the constraints as
a dense matrix, which is how adapt calls it, and as a sparse one, which is its best case.
"""

import numpy as np
from splits import print_header, print_row, run_kmm, scratch_folder, timed, versions, write_split
from weights import gram_and_kappa, objective, solve_with_cvxopt, standardise

with scratch_folder():
    split = write_split("covertype", 2000, 10000)
    ours = {}
    for solver in ("iterative", "ipm"):
        runs = [
            run_kmm("--method", "exact", "--preset", "paper", "--solver", solver) for _ in range(5)
        ]
        ours[solver] = runs[0][0], np.median([run["phases"]["solve"]["seconds"] for _, run in runs])

tables = standardise(split.train.values, split.test.values)
gram, kappa = gram_and_kappa(*tables, runs[0][1]["sigma"])
problem = (gram, kappa, 1000, 1 - 1 / np.sqrt(2000))
best, dense_seconds = timed(solve_with_cvxopt, *problem, dense=True)
_, sparse_seconds = timed(solve_with_cvxopt, *problem)
their_objective = objective(gram, kappa, best)

print(f"{versions('cvxopt')}: {dense_seconds:.1f} s dense, {sparse_seconds:.2f} s sparse")
print_header(
    "Solver", "Seconds", "Times dense", "Times sparse", "Objective above cvxopt's, relative"
)
for solver, (weights, seconds) in ours.items():
    excess = (objective(gram, kappa, weights) - their_objective) / abs(their_objective)
    ratios = (f"{theirs / seconds:.1f}" for theirs in (dense_seconds, sparse_seconds))
    print_row(solver, f"{seconds:.3f}", *ratios, f"{excess:.1e}")
