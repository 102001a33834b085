"""The shift suite: tables, split in two by rules whose true weights are known.

A row goes to the test table with probability sigmoid(f(x) + 0.3), where a rule's f is scaled to a
deviation of 0.9. The true weight of a training row is then proportional to exp f.
"""

import functools
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA
from scipy.special import expit, ndtri
from selection_bias import load, log_selection_odds

NHANES = """Gender Age Race1 Education MaritalStatus Poverty HomeRooms HomeOwn Weight Height Pulse
    BPSysAve BPDiaAve DirectChol TotChol UrineVol1"""
BIKE = "season yr mnth hr holiday weekday workingday weathersit temp atemp hum windspeed"
DIABETES = """race gender age admission_type_id time_in_hospital medical_specialty insulin change
    num_lab_procedures num_procedures num_medications number_outpatient number_emergency
    number_inpatient number_diagnoses A1Cresult diabetesMed"""

INTERVIEWS = """AgeMonths HHIncomeMid Work BMI BPSys1 BPDia2 UrineFlow1 Diabetes HealthGen Depressed
    DaysPhysHlthBad DaysMentHlthBad SleepHrsNight PhysActive AlcoholYear Smoke100 SexAge"""

# The defaults were tuned on TABLES with seed 0, and never on the others.
TABLES = ["covertype", "kdd", "nhanes", "bike", "diabetes"]
UNSEEN_TABLES = ["mnist", "interviews"]
# These need no public data.
GENERATED_TABLES = ["numbers", "mixed"]
TABLE_FLAGS = ("--train", "train.csv", "--test", "test.csv")


def generate_table(name, rows=20000):
    """Related numbers; `mixed` also has skew, counts, missing cells, and up to 70 levels."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    z = (
        random.normal(size=(rows, 8))
        + random.normal(size=(rows, 2)) @ random.normal(size=(2, 8)) / 2
    )
    frame = pd.DataFrame(z).add_prefix("x")
    if name == "mixed":
        frame["x0"] = np.exp(z[:, 0])
        frame["x1"] = np.floor(3 * np.abs(z[:, 1]))
        frame["x2"] = frame.x2.mask(random.random(rows) < 0.1)
        for count, beside in zip((3, 12, 70), z[:, 3:6].T, strict=True):
            codes = count * expit(beside / 2 + random.logistic(size=rows))
            frame[f"of{count}"] = [f"c{code}" for code in codes.astype(int)]
    return frame.round(4)


@functools.cache
def read_table(name):
    if name in GENERATED_TABLES:
        return generate_table(name)
    if name in ("covertype", "kdd"):
        table = load(name, DATA / {"kdd": "kdd99"}.get(name, name))
        return pd.DataFrame(table.values, columns=table.columns)
    if name == "mnist":  # the ink in each of 5 × 5 squares
        images = load(name, DATA / name).values.reshape(-1, 28, 28)[:, 4:24, 4:24]
        squares = images.reshape(-1, 5, 4, 5, 4).sum((2, 4), dtype=int)
        return pd.DataFrame(squares.reshape(-1, 25)).add_prefix("ink")
    path, columns, codes = {
        "interviews": ("nhanes/nhanes_raw.csv.gz", INTERVIEWS, []),
        "nhanes": ("nhanes/nhanes_raw.csv.gz", NHANES, []),
        "bike": ("bike/hour.csv", BIKE, ["season", "weekday", "weathersit"]),
        "diabetes": ("diabetes130/diabetic_data.csv.gz", DIABETES, ["admission_type_id"]),
    }[name]
    frame = pd.read_csv(
        DATA / path, usecols=columns.split(), keep_default_na=False, na_values=["", "?"]
    )
    return frame.assign(**{code: "c" + frame[code].astype(str) for code in codes})


def normal_scores(column):
    return np.nan_to_num(ndtri((column.rank().to_numpy() - 0.5) / column.count()))


def standardised(frame):
    values = frame.to_numpy(float)
    deviations = np.nanstd(values, 0)
    return np.nan_to_num((values - np.nanmean(values, 0)) / np.where(deviations, deviations, 1))


class Ingredients:
    """What rules are made of: the numbers that vary enough, in a random order."""

    def __init__(self, frame, random):
        self.frame, self.random = frame, random
        numbers = frame.select_dtypes("number")
        commonest = numbers.apply(lambda column: column.value_counts(normalize=True).max())
        usable = numbers.columns[(numbers.nunique() > 5) & (commonest < 0.85)]
        self.numbers = frame[random.permutation(usable)]
        self.scores = np.column_stack([normal_scores(self.numbers[c]) for c in self.numbers])
        self.a, self.b, self.c = self.scores[:, :3].T

    def direction(self):
        along = self.scores @ self.random.normal(size=self.scores.shape[1])
        return (along - along.mean()) / along.std()


def above(scores, cut):
    """Where ties leave one side nearly empty, the cut moves to the mean."""
    return scores > (cut if 0.1 < np.mean(scores > cut) < 0.9 else scores.mean())


def linear(x):
    return standardised(x.numbers.iloc[:, :4]).clip(-3, 3).sum(1)


def step(x):
    return above(x.a, 0.3)


def spread(x):
    return np.minimum(x.b**2, 4)


def cross(x):
    return np.tanh(x.a) * np.tanh(x.b) + 0.2 * x.c


def tree(x):
    return np.where(above(x.a, 0), 2.0 * above(x.b, 0.4) - 0.5, 0.3 - 1.5 * above(x.c, -0.3))


def radial(x):
    numbers = x.frame.select_dtypes("number")
    return -log_selection_odds(numbers.fillna(numbers.mean()).to_numpy(float))


def three_way(x):
    return np.tanh(2 * x.a) * np.tanh(2 * x.b) * np.tanh(2 * x.c)


def rotation(x):
    """Bends along two dense directions, neither of which is a column."""
    return np.minimum(x.direction() ** 2, 4) + 1.5 * np.tanh(2 * x.direction())


def levels(x):
    """A random effect for each level of a category, and for each pair of levels of two others."""
    texts = x.frame.select_dtypes(exclude="number")
    codes = [pd.factorize(texts[c])[0] + 1 for c in texts if texts[c].nunique() > 2]
    while len(codes) < 3:  # a table without categories: a number's sextiles, in no order
        codes.append(np.digitize(x.scores[:, len(codes)], ndtri(np.arange(1, 6) / 6)))
    one, two, three = (codes[i] for i in x.random.permutation(len(codes))[:3])
    singles = x.random.uniform(-1, 1, one.max() + 1)
    pairs = x.random.uniform(-1, 1, (two.max() + 1, three.max() + 1))
    return singles[one] + pairs[two, three]


def holes(x):
    """Empties cells of two columns. The rule follows the holes, and a number where one is."""
    first, second = x.random.random((2, len(x.frame))) < 0.3
    for name, is_empty in zip(x.numbers.columns[:2], (first, second), strict=True):
        x.frame[name] = x.frame[name].mask(is_empty)
    first, second = (x.frame[name].isna().to_numpy() for name in x.numbers.columns[:2])
    return first + 1.5 * second * np.tanh(x.c)


def waves(x):
    return np.sin(3 * x.a) + np.sin(2 * (x.b + x.c))


def none(x):
    return np.zeros(len(x.frame))


FRIENDLY_RULES = [linear, step, spread, cross, tree, radial]
HARD_RULES = [three_way, rotation, levels, holes, waves]
RULES = {rule.__name__: rule for rule in [*FRIENDLY_RULES, *HARD_RULES, none]}


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame
    test: pd.DataFrame
    weights: np.ndarray  # the true ones, with a mean of 1

    def write(self, folder="."):
        """Writes the files that TABLE_FLAGS names."""
        self.train.to_csv(Path(folder) / "train.csv", index=False, na_rep="NA")
        self.test.to_csv(Path(folder) / "test.csv", index=False, na_rep="NA")

    def error(self, weights):
        """NMSE as a multiple of uniform weights'; with no shift, the mean of (β − 1)²."""
        return np.mean((weights / weights.mean() - self.weights) ** 2) / (self.weights.var() or 1)

    def matrices(self):
        """Both tables as a user would prepare them: scaled, one-hot, with holes marked."""
        both = pd.concat([self.train, self.test])
        numbers = both.select_dtypes("number")
        parts = [standardised(numbers), both.isna().loc[:, both.isna().any()].to_numpy(float)]
        parts += [pd.get_dummies(both[c]).to_numpy(float) for c in both if c not in numbers]
        matrix = np.hstack(parts)
        return matrix[: len(self.train)], matrix[len(self.train) :]


def make_case(table, rule, rows=16000, seed=0, strength=0.9):
    """`rows` counts both tables."""
    random = np.random.default_rng([seed, rows, zlib.crc32(f"{table} {rule}".encode())])
    whole = read_table(table)
    frame = whole.iloc[random.choice(len(whole), rows, replace=False)].reset_index(drop=True)
    f = np.asarray(RULES[rule](Ingredients(frame, random)), float)
    f = strength * (f - f.mean()) / (f.std() or 1)
    is_test = random.random(rows) < expit(f + 0.3)
    weights = np.exp(f[~is_test])
    return Case(frame[~is_test], frame[is_test], weights / weights.mean())
