"""How often kmm's intervals hold the truth, under many designs.

A scenario makes one draw, and returns kmm's keywords and the true value of each estimate, in the
order of `estimates` and then of each group's.
"""

import argparse

import numpy as np
import pandas as pd
from in_process import kmm
from scipy import stats
from scipy.special import expit

SCENARIOS = {}
SHIFT = 0.5
GRID = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)


def scenario(make):
    SCENARIOS[make.__name__] = make
    return make


def coin(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)) * 1


def people(random, rows, shift=0.0):
    """Only x is shifted."""
    columns = {"x": random.normal(shift, 1, rows), "z": random.normal(size=rows)}
    return pd.DataFrame(columns | {"side": random.choice(["east", "west"], rows)})


def pair(random, rows=1000, shift=SHIFT):
    return people(random, rows), people(random, rows, shift)


def noise(random, table):
    return random.normal(size=len(table))


def study(table, **more):
    return {"data": table, "treatment": "t", "outcome": ["y"], **more}


def mean_on_treated(values, log_odds):
    return np.average(values, weights=expit(log_odds))


@scenario
def textbook_mean(random):
    train, test = pair(random, 500)
    train["y"] = 2 * train.x + train.z + noise(random, train)
    return {"train": train, "test": test, "outcome": ["y"]}, [2 * SHIFT]


@scenario
def textbook_effect(random):
    x = random.normal(size=500)
    t = coin(random, x - 0.5)
    table = pd.DataFrame({"x": x, "t": t, "y": 2 * x + t * (1 + x) + random.normal(size=500)})
    return study(table), [1 + mean_on_treated(GRID, GRID - 0.5)]


@scenario
def kang_schafer(random):
    """The outcome and the response are linear in four columns that are seen only once bent."""
    z = random.normal(size=(4, 1000))
    bent = [np.exp(z[0] / 2), z[1] / (1 + np.exp(z[0])) + 10, (z[0] * z[2] / 25 + 0.6) ** 3]
    table = pd.DataFrame(np.transpose([*bent, (z[1] + z[3] + 20) ** 2])).add_prefix("x")
    y = 210 + 27.4 * z[0] + 13.7 * z[1:].sum(0) + random.normal(size=1000)
    responds = coin(random, -z[0] + 0.5 * z[1] - 0.25 * z[2] - 0.1 * z[3]) == 1
    return study(table.assign(t=responds * 1, y=y), estimand="ate"), [0]


@scenario
def few_treated(random):
    t = np.arange(2675) < 185
    x = random.normal(size=(len(t), 6)) + 1.1 * t[:, None]
    y = t - x.sum(1) + random.normal(size=len(t))
    return study(pd.DataFrame(x).add_prefix("x").assign(t=t * 1, y=y)), [1]


@scenario
def hidden_product(random):
    x = random.normal(size=(3000, 20))
    product = x[:, 1] * x[:, 2] + x[:, 3] * x[:, 4] + x[:, 5] * x[:, 6]
    t = coin(random, 0.5 * x[:, 0] + 0.1 * product - 0.5)
    y = t + x[:, 0] + 2 * product + random.normal(size=3000)
    return study(pd.DataFrame(x).add_prefix("x").assign(t=t, y=y)), [1]


@scenario
def missing_in_controls(random):
    x = random.normal(size=3000)
    t = coin(random, 0.7 * x)
    is_lost = (t == 0) & (coin(random, 2 * x) == 1) & (random.random(3000) < 0.7)
    y = np.where(is_lost, np.nan, 2 * x + t + random.normal(size=3000))
    return study(pd.DataFrame({"x": x, "t": t, "y": y})), [1]


@scenario
def missing_in_sample(random):
    train, test = pair(random)
    y = train.x + train.z**2 + noise(random, train)
    train["y"] = y.mask(coin(random, train.z + 0.5 * train.x - 1) == 1)
    return {"train": train, "test": test, "outcome": ["y"]}, [SHIFT + 1]


def schools(random, count, shift=0.0):
    """Of uneven sizes, which differ in x and in the outcome."""
    school = np.repeat(np.arange(count), random.integers(10, 41, count))
    table = people(random, len(school), shift).assign(school=school)
    table["x"] = 0.8 * table.x + 0.2 * shift + 0.6 * random.normal(size=count)[school]
    effect = 0.5 * random.normal(size=count)[school]
    return table.assign(y=table.x + effect + noise(random, table))


def sample_of_schools(random, count):
    tables = {"train": schools(random, count), "test": people(random, 3000, SHIFT)}
    return tables | {"outcome": ["y"], "cluster": "school"}, [SHIFT]


@scenario
def clusters_20(random):
    return sample_of_schools(random, 20)


@scenario
def clusters_100(random):
    return sample_of_schools(random, 100)


@scenario
def treated_clusters(random):
    table = schools(random, 30)
    table["t"] = (table.school < 12) * 1
    return study(table.assign(y=table.y + table.t), cluster="school"), [1]


@scenario
def treated_ids(random):
    """Only the treatment and the outcome are alike among a patient's rows."""
    patient = np.repeat(np.arange(200), 10)
    table = people(random, 2000).assign(patient=patient, t=random.integers(2, size=200)[patient])
    table["y"] = table.x + table.t + random.normal(size=200)[patient] + noise(random, table)
    return study(table, id="patient"), [1]


def stores(random, count, pull):
    """They differ in x, and by `pull` in how often they treat for reasons that act on y too."""
    store = random.integers(count, size=3000)
    table, hidden = people(random, 3000).assign(store=store), random.normal(size=count)[store]
    table["x"] = 0.8 * table.x + 0.6 * random.normal(size=count)[store]
    table["t"] = coin(random, 0.7 * table.x + pull * hidden)
    table["y"] = table.x + table.t + 2 * hidden + noise(random, table)
    return study(table, cluster="store"), [1]


@scenario
def stores_alike(random):
    return stores(random, 40, 0)


@scenario
def stores_confound(random):
    return stores(random, 40, 1)


@scenario
def many_stores(random):
    return stores(random, 150, 0.2)


@scenario
def small_stores_alike(random):
    return stores(random, 750, 0)


@scenario
def small_stores_confound(random):
    return stores(random, 750, 1)


@scenario
def repeated_rows(random):
    """Nothing says that each row is there five times."""
    keywords, truth = textbook_mean(random)
    return keywords | {"train": pd.concat([keywords["train"]] * 5, ignore_index=True)}, truth


@scenario
def strata(random):
    """Two clusters from each of 25 strata, which differ far more than their clusters do."""
    table = schools(random, 50)
    table["stratum"], table["school"] = table.school // 2, table.school % 2
    table["y"] += (table.stratum - 12) / 5
    table["w"] = 1 / table.groupby(["stratum", "school"]).y.transform("size")
    design = {"cluster": "school", "strata": "stratum", "train_weights": "w"}
    return {"train": table, "test": people(random, 3000, 0.2), "outcome": ["y"]} | design, [0.2]


@scenario
def strata_of_rows(random):
    train, test = pair(random)
    train["stratum"] = np.arange(len(train)) % 10
    train["y"] = train.x + (train.stratum - 4.5) / 2 + noise(random, train)
    return {"train": train, "test": test, "outcome": ["y"], "strata": "stratum"}, [SHIFT]


MARGINS = pd.DataFrame(
    {"column": ["x", "side", "side"], "level": [None, "east", "west"], "value": [SHIFT, 7e4, 3e4]}
)


@scenario
def margins(random):
    train = people(random, 1000)
    train["y"] = train.x + (train.side == "east") + train.z + noise(random, train)
    return {"train": train, "margins": MARGINS, "outcome": ["y"]}, [SHIFT + 0.7]


@scenario
def margins_clusters(random):
    keywords = {"train": schools(random, 40), "margins": MARGINS, "cluster": "school"}
    return keywords | {"outcome": ["y"]}, [SHIFT]


@scenario
def three_arms(random):
    table = people(random, 1500)
    scores = np.transpose([0 * table.x, 0.6 * table.x, 0.6 * table.z]) + random.gumbel(
        size=(1500, 3)
    )
    table["t"] = scores.argmax(1)
    effects = (table.t == 1) * (1 + table.z) + (table.t == 2) * (table.x**2 - 2)
    table["y"] = table.x + np.sin(table.z) + effects + noise(random, table)
    return study(table, estimand="ate"), [1, -1]


GROUP_ROWS = np.array([1000, 400, 150, 50])
GROUP_SHIFTS = np.array([0.5, -0.5, 0.3, 0.6])


def in_groups(random, shifts):
    group = random.choice(4, GROUP_ROWS.sum(), p=GROUP_ROWS / GROUP_ROWS.sum())
    table = people(random, len(group), shifts[group])
    return table.assign(group=np.take(list("abcd"), group)), group


@scenario
def groups(random):
    """Each has a shift and a slope of its own."""
    (train, group), (test, _) = in_groups(random, np.zeros(4)), in_groups(random, GROUP_SHIFTS)
    train["y"] = (1 + group / 2) * train.x + np.sin(train.z) + group + noise(random, train)
    means = (1 + np.arange(4) / 2) * GROUP_SHIFTS + np.arange(4)
    keywords = {"train": train, "test": test, "outcome": ["y"], "by": "group"}
    return keywords, [np.average(means, weights=GROUP_ROWS), *means]


@scenario
def group_effects(random):
    table, group = in_groups(random, np.zeros(4))
    table["t"] = coin(random, GROUP_SHIFTS[group] * table.x)
    table["y"] = table.x + table.t * (group + 0.5 * table.z) + noise(random, table)
    effects = np.arange(4)
    return study(table, by="group"), [np.average(effects, weights=GROUP_ROWS), *effects]


@scenario
def quantiles(random):
    train, test = pair(random)
    train["y"] = np.exp((train.x + noise(random, train)) / 2)
    truth = stats.lognorm(np.sqrt(0.5), scale=np.exp(SHIFT / 2))
    keywords = {"train": train, "test": test, "outcome": ["y"], "quantiles": [0.5, 0.9]}
    return keywords, [truth.mean(), *truth.ppf([0.5, 0.9])]


@scenario
def quantile_effect(random):
    table = people(random, 1000)
    table["t"] = coin(random, 0.7 * table.x)
    table["y"] = table.x + table.t + noise(random, table)
    return study(table, estimand="ate", quantiles=[0.5]), [1, 1]


@scenario
def rare_events(random):
    train, test = pair(random)
    train["y"] = coin(random, 0.5 * train.x - 5)
    return {"train": train, "test": test, "outcome": ["y"]}, [
        expit(0.5 * (GRID + SHIFT) - 5).mean()
    ]


@scenario
def rare_effect(random):
    table = people(random, 1000)
    table["t"] = coin(random, 0.7 * table.x)
    table["y"] = coin(random, 0.5 * table.x + 0.7 * table.t - 4.5)
    gain = expit(0.5 * GRID - 3.8) - expit(0.5 * GRID - 4.5)
    return study(table), [mean_on_treated(gain, 0.7 * GRID)]


def claims(random, rows, chance):
    """Their mean is 100 times the chance."""
    return (random.random(rows) < chance) * random.gamma(4, 25, rows)


@scenario
def rare_amounts(random):
    train, test = pair(random, 200)
    train["y"] = claims(random, 200, 0.08)
    return {"train": train, "test": test, "outcome": ["y"]}, [8]


@scenario
def rare_amounts_in_arm(random):
    table = people(random, 1000)
    table["t"] = (random.random(1000) < 0.04) * 1
    return study(table.assign(y=claims(random, 1000, 0.03))), [0]


def some_treated_schools(random, count):
    table = people(random, 2000).assign(school=random.integers(20, size=2000))
    table["t"] = (table.school < count) * 1
    table["y"] = table.x + table.t + random.normal(size=20)[table.school] + noise(random, table)
    return study(table, cluster="school"), [1]


@scenario
def treated_clusters_1(random):
    return some_treated_schools(random, 1)


@scenario
def treated_clusters_3(random):
    return some_treated_schools(random, 3)


@scenario
def cell_means(random):
    """A row for each of 60 cells, with its count, a mean and a rate."""
    tables = {}
    for name, rows, tilt in ("train", 4000, 0.5), ("test", 20000, 0.6):
        table = pd.DataFrame(
            {"a": random.binomial(4, tilt, rows), "b": random.integers(6, size=rows)}
        )
        table["side"] = random.choice(["east", "west"], rows)
        table["y"] = table.a + np.sin(table.b) + 3 * noise(random, table)
        table["rate"] = random.random(rows) < 0.05 + 0.05 * table.a
        cells = table.groupby(["a", "b", "side"])
        tables[name] = cells.mean().assign(n=cells.size()).reset_index()
    counts = {"train_counts": "n", "test_counts": "n", "outcome": ["y", "rate"]}
    return tables | counts, [2.4 + np.sin(np.arange(6)).mean(), 0.17]


@scenario
def missing_range(random):
    """No row shows how the outcome bends where x is over 1.5."""
    train, test = pair(random)
    train["y"] = (train.x + noise(random, train)).mask(train.x > 1.5)
    bend = np.maximum(GRID + SHIFT - 1.5, 0).mean()
    return {"train": train, "test": test, "outcome": ["y"]}, [SHIFT + 2 * bend]


@scenario
def some_missing(random):
    train, test = pair(random)
    y = train.x + train.z + noise(random, train)
    train["y"] = y.mask(coin(random, train.z + 0.5 * train.x - 2.5) == 1)
    return {"train": train, "test": test, "outcome": ["y"]}, [SHIFT]


@scenario
def steep_loss(random):
    """The squared error of a line, where the truth bends, in a test table that lies further out."""
    train, test = pair(random, shift=1.0)
    train["y"] = (0.5 * (train.x**2 - 1) + 0.5 * noise(random, train)) ** 2
    truth = np.mean(0.25 * ((GRID + 1) ** 2 - 1) ** 2) + 0.25
    return {"train": train, "test": test, "outcome": ["y"]}, [truth]


@scenario
def these_rows(random):
    """The mean loss of 300 test rows, with their own noise."""
    train, test = people(random, 3000), people(random, 300, SHIFT)
    losses = [((1 + 0.3 * np.abs(table.x)) * noise(random, table)) ** 2 for table in (train, test)]
    keywords = {"train": train.assign(y=losses[0]), "test": test, "interval": "rows"}
    return keywords | {"outcome": ["y"]}, [losses[1].mean()]


def estimates_of(found):
    """Each with the grade of the verdict that it stands under."""
    for part in [found, *found.get("groups", [])]:
        prefix = f"{part['name']}: " if part is not found else ""
        for e in part["estimates"]:
            label = prefix + e["name"] + (f", arm {e['arm']}" if e.get("arm", "1") != "1" else "")
            yield e | {"label": label, "grade": part["verdict"]["grade"]}


def measure(name, seeds):
    records = []
    for seed in seeds:
        keywords, truth = SCENARIOS[name](np.random.default_rng(seed))
        records.append(pd.DataFrame(estimates_of(kmm(**keywords))).assign(truth=truth))
    for label, runs in pd.concat(records).groupby("label", sort=False):
        errors = runs[["weighted", "estimate"]].sub(runs.truth, axis=0)
        rmse = np.sqrt((errors**2).mean())
        covered = (runs.low <= runs.truth) & (runs.truth <= runs.high)
        widths = (runs.high - runs.low) / (2 * 1.96 * rmse.estimate)
        is_good = runs.grade == "good"
        cells = [f"`{name}`", label, *(f"{figure:.4f}" for figure in rmse)]
        cells += [f"{errors.estimate.mean():+.4f}", f"{covered.mean():.1%}"]
        cells += [f"{widths.mean():.2f}", f"{widths.max():.2f}", f"{is_good.mean():.0%}"]
        print("|", " | ".join([*cells, f"{(is_good & ~covered).mean():.1%}"]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=", ".join(SCENARIOS))
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    headings = (
        "Scenario|Estimate|RMSE weighted|RMSE|Bias|Coverage|Width|Widest|Good|Good and missed"
    )
    print("|", headings.replace("|", " | "), "|\n|" + " --- |" * 10)
    for name in arguments.scenarios or SCENARIOS:
        measure(name, range(arguments.first_seed, arguments.first_seed + arguments.draws))


if __name__ == "__main__":
    main()
