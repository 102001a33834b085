"""Rich shifts: generated tables whose true weights have hundreds or thousands of parameters.

There are 18 correlated normal columns, x0 to x17, and two categories of 60 levels, c0 and c1. A row
goes to the test table with probability sigmoid(f), where f has mean 0 and a deviation of 0.9, so
the true weight of a training row is proportional to exp f. The seed draws f as well as the rows,
and f does not depend on their number.

Each kind takes a generator, draws its parameters, and returns f as a function of the numbers
and of the categories' codes.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

WIDTH, LEVELS, DEVIATION = 18, 60, 0.9
BLOCK = 100_000


def network(random):
    """Two hidden layers of random weights on ten columns."""
    columns = random.choice(WIDTH, 10, replace=False)
    first, biases = random.normal(0, 1.5 / 10**0.5, (10, 32)), random.normal(0, 0.7, 32)
    second, last = random.normal(0, 2 / 32**0.5, (32, 32)), random.normal(size=32)
    return lambda x, codes: np.tanh(np.tanh(x[:, columns] @ first + biases) @ second) @ last


def rules(random, count=60):
    """Each rule adds its effect where three columns are all beyond their thresholds."""
    columns = [random.choice(WIDTH, 3, replace=False) for _ in range(count)]
    signs, cuts = random.choice([-1, 1], (count, 3)), random.normal(0, 0.6, (count, 3))
    effects = random.normal(size=count)
    return lambda x, codes: sum(
        effect * (x[:, used] * sign > cut).all(1)
        for used, sign, cut, effect in zip(columns, signs, cuts, effects, strict=True)
    )


def hot_spots(random, count=200):
    """Gaussian bumps and dips on a map of two columns."""
    east, north = random.choice(WIDTH, 2, replace=False)
    centres, radii = random.normal(size=(count, 2)), random.uniform(0.065, 0.165, count)
    heights = random.normal(size=count)
    return lambda x, codes: sum(
        height * np.exp(-((x[:, east] - a) ** 2 + (x[:, north] - b) ** 2) / (2 * radius**2))
        for (a, b), radius, height in zip(centres, radii, heights, strict=True)
    )


def level_pairs(random):
    """An effect for each pair of levels, and a slope for each level of the first category."""
    column = random.integers(WIDTH)
    effects, slopes = random.normal(size=(LEVELS, LEVELS)), random.normal(0, 0.3, LEVELS)
    return lambda x, codes: effects[codes[:, 0], codes[:, 1]] + slopes[codes[:, 0]] * x[:, column]


def mass_peak(random):
    """A peak in the invariant mass of two massless particles, whose momenta are six columns."""
    columns = random.choice(WIDTH, 6, replace=False)

    def f(x, codes):
        p, q = x[:, columns[:3]], x[:, columns[3:]]
        energies = np.linalg.norm(p, axis=1) * np.linalg.norm(q, axis=1)
        mass = np.sqrt(np.maximum(2 * (energies - (p * q).sum(1)), 0))
        return np.exp(-(((mass - 2) / 0.25) ** 2) / 2)

    return f


def mixture(random):
    """Equal parts of a network, 20 rules, 40 hot spots and an effect for each level."""
    effects = random.normal(size=LEVELS)
    parts = [network(random), rules(random, 20), hot_spots(random, 40)]
    parts.append(lambda x, codes: effects[codes[:, 1]])
    pilot = random.normal(size=(BLOCK, WIDTH)), random.integers(LEVELS, size=(BLOCK, 2))
    deviations = [part(*pilot).std() for part in parts]
    return lambda x, codes: sum(
        part(x, codes) / deviation for part, deviation in zip(parts, deviations, strict=True)
    )


def as_records(x, random):
    """Six amounts, six counts and six numbers with missing cells, as in a table of customers."""
    x[:, :6] = np.exp(1.2 * x[:, :6])
    x[:, 6:12] = random.poisson(np.exp(0.5 + 0.8 * x[:, 6:12]))
    x[:, 12:][x[:, :6] * random.exponential(size=(len(x), 6)) < 0.25] = np.nan
    return x


def records(random, count=40):
    """Products of two or three of: a cell being missing, a count's size, an amount's size."""
    columns = [random.choice(WIDTH, random.integers(2, 4), replace=False) for _ in range(count)]
    effects = random.normal(size=count)

    def f(x, codes):
        amounts, counts = np.tanh(np.log(x[:, :6])), np.tanh(np.log((x[:, 6:12] + 0.5) / 2))
        factors = np.hstack([amounts, counts, 1.5 * np.isnan(x[:, 12:]) - 0.4])
        return sum(
            effect * factors[:, used].prod(1) for used, effect in zip(columns, effects, strict=True)
        )

    return f


def waves(random):
    """Three cycles whose phases follow another column, and three ratios of two columns."""
    pairs = random.choice(WIDTH, (6, 2), replace=False)
    frequencies, phases = random.uniform(3, 8, 3), random.uniform(0, 2 * np.pi, 6)

    def f(x, codes):
        a, b = x[:, pairs[:, 0]], x[:, pairs[:, 1]]
        cycles = frequencies * a[:, :3] + 1.5 * b[:, :3]
        ratios = 4 * np.arctan2(a[:, 3:], b[:, 3:])
        return np.sin(np.hstack([cycles, ratios]) + phases).sum(1)

    return f


# Defaults may be tuned on the first half, and never on the second.
TUNING = ["network", "rules", "level_pairs", "records"]
HELD_OUT = ["hot_spots", "mass_peak", "mixture", "waves"]
KINDS = {
    kind.__name__: kind
    for kind in (network, rules, level_pairs, records, hot_spots, mass_peak, mixture, waves)
}


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame
    test: pd.DataFrame
    weights: np.ndarray  # the true ones, with mean 1


def as_frame(x, codes):
    frame = pd.DataFrame(x).add_prefix("x")
    names = [f"L{level:02}" for level in range(LEVELS)]
    for k in range(2):
        frame[f"c{k}"] = pd.Categorical.from_codes(codes[:, k], names)
    return frame


def draw_sides(kind, rows, seed):
    """The numbers, codes and true log odds of `rows` training rows, and of as many test rows."""
    random = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    loadings = np.vstack([np.eye(WIDTH), random.normal(0, 0.4, (3, WIDTH))])
    loadings /= np.linalg.norm(loadings, axis=0)
    f = KINDS[kind](random)

    def draw():
        x = random.normal(size=(BLOCK, len(loadings))) @ loadings
        x = as_records(x, random) if kind == "records" else x
        return np.asfortranarray(x, np.float32), random.integers(0, LEVELS, (BLOCK, 2), np.int8)

    pilot = f(*draw())
    sides = [], []
    while min(sum(len(part[0]) for part in side) for side in sides) < rows:
        x, codes = draw()
        log_odds = DEVIATION * (f(x, codes) - pilot.mean()) / pilot.std()
        is_test = random.logistic(size=BLOCK) < log_odds
        for side, chosen in zip(sides, (~is_test, is_test), strict=True):
            side.append((x[chosen], codes[chosen], log_odds[chosen]))
    return ([np.concatenate(p)[:rows] for p in zip(*side, strict=True)] for side in sides)


def make_case(kind, rows, seed=0):
    """Both tables have `rows` rows."""
    train, test = draw_sides(kind, rows, seed)
    weights = np.exp(train[2])
    return Case(as_frame(*train[:2]), as_frame(*test[:2]), weights / weights.mean())
