"""The error of kmm's estimates and the coverage of their intervals, beside entropy balancing.

The population is the adults of NHANES under their design weights, so every true value is known.
"""

import argparse
import functools

import numpy as np
import pandas as pd
from harness import DATA
from in_process import kmm
from scipy.special import expit, logsumexp

CATEGORIES = ["Gender", "Race1", "Education", "MaritalStatus", "HomeOwn", "Work"]
FEATURES = [*CATEGORIES, "Age", "Poverty", "HomeRooms", "Height"]
MEASURED = ["BMI", "BPSysAve", "Diabetes"]
OUTCOMES = [*MEASURED, "loss"]
BIASED_ROWS, REFERENCE_ROWS, STUDY_ROWS = 1500, 3000, 2000


@functools.cache
def population():
    columns = [*FEATURES, *MEASURED, "WTMEC2YR"]
    frame = pd.read_csv(DATA / "nhanes" / "nhanes_raw.csv.gz", usecols=columns)
    frame = frame[(frame.Age >= 20) & (frame.WTMEC2YR > 0)].dropna(subset=MEASURED)
    line = np.poly1d(np.polyfit(frame.Age, frame.BPSysAve, 1))
    frame = frame.assign(loss=(frame.BPSysAve - line(frame.Age)) ** 2)
    return frame.assign(Diabetes=(frame.Diabetes == "Yes") * 1).reset_index(drop=True)


def standardised(name):
    column = population()[name]
    return ((column - column.mean()) / column.std()).fillna(0)


def selection(rule):
    """The log odds of being sampled, or of being treated."""
    people, age, income = population(), standardised("Age"), standardised("Poverty")
    graduate, woman = people.Education == "College Grad", people.Gender == "female"
    if rule == "linear":
        return -0.5 * age + 0.3 * income + 0.6 * graduate + 0.4 * woman
    return -0.6 * age**2 + 0.7 * age * woman + 0.8 * (income > 0.5) + 0.5 * graduate * (age < 0)


def potential_outcomes():
    """For each simulated outcome, its mean without the treatment, and the treatment's effect."""
    people, age, income = population(), standardised("Age"), standardised("Poverty")
    graduate, woman = people.Education == "College Grad", people.Gender == "female"
    straight = age - 0.5 * income + 0.5 * standardised("Height") + 0.5 * graduate
    curved = 0.6 * age**2 + np.sin(2 * income) + 0.8 * age * woman - 0.5 * graduate
    return {"straight": (straight, 1 + 0 * age), "curved": (curved, 1 + 0.5 * age - 0.5 * woman)}


@functools.cache
def plain_features():
    numbers = population()[FEATURES].select_dtypes("number")
    levels = pd.get_dummies(population()[FEATURES].select_dtypes(exclude="number"), dummy_na=True)
    parts = [*map(standardised, numbers), numbers.isna(), levels]
    return pd.concat(parts, axis=1).to_numpy(float)


def entropy_balance(rows, target):
    """Hainmueller's weights. A slight ridge serves the draws that lack a rare level."""
    x, ridge = plain_features()[rows] - target, 1e-5
    x = x[:, np.ptp(x, axis=0) > 0]
    theta = np.zeros(x.shape[1])

    def objective(at):
        return logsumexp(x @ at) + ridge * at @ at / 2

    for _ in range(100):
        weights = np.exp(x @ theta - logsumexp(x @ theta))
        gap = weights @ x
        hessian = (x.T * weights) @ x - np.outer(gap, gap) + ridge * np.eye(len(gap))
        step = np.linalg.solve(hessian, gap + ridge * theta)
        if step @ (gap + ridge * theta) < 1e-10:
            break
        while objective(theta - step) > objective(theta):
            step /= 2
        theta -= step
    return weights


def draw(random, count, odds):
    return random.choice(len(odds), count, p=odds / odds.sum())


def survey(random, rule):
    """One draw: kmm's keywords, the true values and those of entropy balancing."""
    people = population()
    design = people.WTMEC2YR.to_numpy()
    biased = draw(random, BIASED_ROWS, design * np.exp(selection(rule).to_numpy()))
    reference = random.integers(len(people), size=REFERENCE_ROWS)
    target = np.average(plain_features()[reference], 0, design[reference])
    values = people[OUTCOMES].to_numpy()
    keywords = {
        "train": people.loc[biased, FEATURES + OUTCOMES].reset_index(drop=True),
        "test": people.loc[reference, [*FEATURES, "WTMEC2YR"]].reset_index(drop=True),
        "test_weights": "WTMEC2YR",
        "outcome": OUTCOMES,
    }
    rival = entropy_balance(biased, target) @ values[biased]
    return keywords, np.average(values, 0, design), rival


def study(estimand, random, rule):
    people, outcomes = population(), potential_outcomes()
    design, propensity = people.WTMEC2YR.to_numpy(), expit(selection(rule).to_numpy() - 0.8)
    rows = draw(random, STUDY_ROWS, design)
    treated = random.random(STUDY_ROWS) < propensity[rows]
    table = people.loc[rows, FEATURES].assign(treated=treated * 1)
    for name, (base, effect) in outcomes.items():
        noise = random.normal(size=STUDY_ROWS)
        table[name] = base.to_numpy()[rows] + treated * effect.to_numpy()[rows] + noise
    over = design * propensity if estimand == "att" else design
    truth = [np.average(effect, weights=over) for _, effect in outcomes.values()]
    target = plain_features()[rows[treated] if estimand == "att" else rows].mean(0)
    values = table[list(outcomes)].to_numpy()
    means = [entropy_balance(rows[group], target) @ values[group] for group in (treated, ~treated)]
    keywords = {"data": table.reset_index(drop=True), "treatment": "treated", "estimand": estimand}
    return keywords | {"outcome": list(outcomes)}, truth, means[0] - means[1]


DESIGNS = {
    "mean": survey,
    "att": functools.partial(study, "att"),
    "ate": functools.partial(study, "ate"),
}


def measure(design, rule, seeds):
    records = []
    for seed in seeds:
        keywords, truth, rival = DESIGNS[design](np.random.default_rng(seed), rule)
        found = pd.DataFrame(kmm(**keywords)["estimates"])
        records.append(found.assign(truth=truth, rival=rival))
    for name, runs in pd.concat(records).groupby("name", sort=False):
        errors = runs[["unweighted", "rival", "weighted", "estimate"]].sub(runs.truth, axis=0)
        rmse = np.sqrt((errors**2).mean())
        covered = (runs.low <= runs.truth) & (runs.truth <= runs.high)
        figures = [*rmse, errors.estimate.mean(), runs.se.mean()]
        cells = [design, rule, name, *(f"{figure:.4f}" for figure in figures)]
        cells += [f"{rmse.estimate / rmse.rival:.2f}", f"{covered.mean():.1%}"]
        print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--rules", nargs="+", default=["linear", "non-linear"])
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    headings = "Estimand|Selection|Outcome|RMSE unweighted|Entropy balancing|`weighted`|`estimate`"
    print("|", headings.replace("|", " | "), "| Bias | Mean se | Ratio | Coverage |")
    print("|" + " --- |" * 11)
    for design in arguments.designs:
        for rule in arguments.rules:
            measure(design, rule, seeds)


if __name__ == "__main__":
    main()
