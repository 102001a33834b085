"""A model in production, for `monitor`: each case has a reference and a test table with the label
`y`, the model's `score` and a column `window`. The tables keep their other columns as they lie."""

import functools
import zlib
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from natural import KEYS, read_real
from shift_suite import normal_scores
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

DRAWN_WINDOWS = 60


@dataclass(frozen=True)
class Task:
    table: str
    label: str  # an expression
    unknown: tuple[str, ...] = ()  # at the time of the prediction
    is_number: bool = False


ARRIVAL = ("arr_delay", "arr_time", "air_time")
TASKS = {
    "employment": Task("employment", "employed", ("employed",)),
    "rain": Task("weather", "RainTomorrow == 'Yes'", ("RainTomorrow", "RISK_MM")),
    "late": Task("flights", "arr_delay > 15", ARRIVAL),
    "readmitted": Task("diabetes", "readmitted != 'NO'", ("readmitted",)),
    "pine": Task("covertype", "Cover_Type == 2", ("Cover_Type",)),
    "humidity": Task("weather", "Humidity3pm", ("Humidity3pm", "RISK_MM", "RainTomorrow"), True),
    "delay": Task("flights", "arr_delay", ARRIVAL, True),
    "stay": Task("diabetes", "time_in_hospital", ("time_in_hospital",), True),
}


@functools.cache
def labelled(name):
    task = TASKS[name]
    rows = read_real(task.table).dropna(subset=task.unknown[:1])
    rows = rows.assign(y=rows.eval(task.label) * 1).drop(columns=list(task.unknown))
    return rows.rename(columns={"predicted_probability": "score"}).reset_index(drop=True)


def features(name, rows):
    unused = [*KEYS.get(TASKS[name].table, []), "y", "window", "year", "month", "day"]
    rows = rows.drop(columns=unused, errors="ignore")
    whole = labelled(name)
    texts = rows.columns.difference(rows.select_dtypes("number").columns)
    return rows.astype({c: pd.CategoricalDtype(whole[c].dropna().unique()) for c in texts})


def linear_model(is_number):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=50)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_include="category")),
    )
    return make_pipeline(columns, Ridge() if is_number else LogisticRegression(max_iter=300))


def scored(name, is_linear, training, *tables):
    """The employment table comes with its model."""
    if "score" in training:
        return tables
    is_number = TASKS[name].is_number
    boosted = lightgbm.LGBMRegressor if is_number else lightgbm.LGBMClassifier
    model = linear_model(is_number) if is_linear else boosted(verbose=-1)
    model.fit(features(name, training), training.y)
    predict = model.predict if is_number else lambda x: model.predict_proba(x)[:, 1]
    return [rows.assign(score=predict(features(name, rows))) for rows in tables]


def by_time(name, reference, test, unit, is_linear=False):
    """The model learns from all that came before the reference."""
    rows = labelled(name)
    if name == "employment":
        time = rows.year.astype(str)
    else:
        dates = pd.to_datetime(rows.Date if "Date" in rows else rows[["year", "month", "day"]])
        time = dates.dt.strftime("%Y-%m")
        rows = rows.assign(window=dates.dt.to_period(unit).dt.start_time)
    tables = [rows[(time >= first) & (time < end)] for first, end in (reference, test)]
    if name == "employment":
        tables = [
            t.assign(window=np.arange(len(t)) // unit)[: len(t) // unit * unit] for t in tables
        ]
    return scored(name, is_linear, rows[time < reference[0]], *tables)


def drawn(name, is_linear=False, seed=0, size=5000):
    """Each window leans towards one or two columns, so only the features shift."""
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    rows = labelled(name).sample(frac=1, random_state=random)
    cut = len(rows) // 10
    reference, pool = scored(name, is_linear, rows[:cut], rows[cut : 5 * cut], rows[5 * cut :])
    columns = features(name, pool).drop(columns="score")
    columns = columns.loc[:, columns.apply(lambda c: c.value_counts(normalize=True).max() < 0.9)]
    windows = []
    for window in range(DRAWN_WINDOWS):
        lean = np.zeros(len(pool))
        for column in random.choice(columns.columns, random.integers(1, 3), replace=False):
            cells = columns[column]
            if cells.dtype == "category":
                lean += random.normal(size=len(cells.cat.categories) + 1)[cells.cat.codes]
            else:
                lean += random.choice([-1, 1]) * normal_scores(cells)
        picked = np.argsort(-lean - random.gumbel(size=len(pool)))[:size]
        windows.append(pool.iloc[picked].assign(window=window))
    return reference, pd.concat(windows)


# Defaults may be tuned on the first half, and never on the second.
TUNING = {
    "employment-2016": lambda: by_time("employment", ("2015", "2016"), ("2016", "2017"), 5000),
    "rain-2014": lambda: by_time("rain", ("2013", "2014"), ("2014", "2016"), "M"),
    "late-summer": lambda: by_time("late", ("2013-03", "2013-06"), ("2013-06", "2013-09"), "D"),
    "employment-drawn": lambda: drawn("employment"),
    "rain-drawn": lambda: drawn("rain"),
    "rain-drawn-linear": lambda: drawn("rain", is_linear=True),
    "humidity-2014": lambda: by_time("humidity", ("2013", "2014"), ("2014", "2016"), "M"),
    "delay-summer": lambda: by_time("delay", ("2013-03", "2013-06"), ("2013-06", "2013-09"), "D"),
    "delay-drawn": lambda: drawn("delay"),
}
HELD_OUT = {
    "employment-2017": lambda: by_time("employment", ("2016", "2017"), ("2017", "2019"), 5000),
    "rain-2016": lambda: by_time("rain", ("2014", "2016"), ("2016", "2018"), "M"),
    "late-autumn": lambda: by_time("late", ("2013-06", "2013-10"), ("2013-10", "2014"), "D"),
    "late-drawn": lambda: drawn("late"),
    "readmitted-drawn": lambda: drawn("readmitted"),
    "pine-drawn": lambda: drawn("pine"),
    "pine-drawn-linear": lambda: drawn("pine", is_linear=True),
    "delay-autumn": lambda: by_time("delay", ("2013-06", "2013-10"), ("2013-10", "2014"), "D"),
    "humidity-drawn": lambda: drawn("humidity"),
    "stay-drawn": lambda: drawn("stay"),
}
CASES = TUNING | HELD_OUT
