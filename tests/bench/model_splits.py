"""Splits of the real tables for judging models: each kind of shift, in a half on which defaults
were tuned and a half that was only reported. A split gives no hint about its columns, except
to name one that it has made drift."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import bike
import diabetes130
import nhanes
import numpy as np
import pandas as pd
from csv_split import CsvSplit, read_table
from harness import DATA
from scipy.special import expit
from shift_suite import normal_scores

TRAIN_ROWS, TEST_ROWS = 6000, 6000
BIKE = ["yr", *bike.CATEGORICAL, *bike.NUMERIC]
TERRAIN = {
    "height": ["Elevation"],
    "slope": ["Aspect", "Slope", "Hillshade_9am", "Hillshade_Noon", "Hillshade_3pm"],
    "water": ["Horizontal_Distance_To_Hydrology", "Vertical_Distance_To_Hydrology"],
    "access": ["Horizontal_Distance_To_Roadways", "Horizontal_Distance_To_Fire_Points"],
}
WEATHER = {"heat": ["temp", "atemp"], "air": ["hum", "windspeed", "weathersit"], "hour": ["hr"]}
GIVEAWAYS = nhanes.TARGETS | {"BMI": ["Weight", "BMI_WHO", "BMICatUnder20yrs"]}


@functools.cache
def load(table: str, target: str) -> pd.DataFrame:
    """The features, the target as y, and where the table has an order in time, `time`."""
    if table == "bike":
        frame = read_table(DATA / "bike" / "hour.csv", BIKE)
        return frame[BIKE].assign(y=frame[target], time=frame["dteday"].str[:7])
    if table == "covertype":
        frame = pd.read_csv(DATA / "covertype" / "covertype.csv.gz")
        kinds = frame.iloc[:, -1]
        labels = "type " + kinds.astype(str) if target == "all" else (kinds == int(target)) * 1
        return frame.iloc[:, :-1].assign(y=labels)
    if table == "diabetes":
        made = diabetes130.split(DATA / "diabetes130")
        frame = pd.concat([made.train.assign(time="early"), made.test.assign(time="late")])
        return frame.drop(columns=diabetes130.ID).rename(columns={target: "y"})
    frame = read_table(DATA / "nhanes" / "nhanes_raw.csv.gz", [target]).dropna(subset=[target])
    unused = [nhanes.ID, *nhanes.SURVEY_DESIGN, *GIVEAWAYS[target]]
    return frame.assign(time=frame["SurveyYr"]).drop(columns=unused).rename(columns={target: "y"})


Tables = tuple[pd.DataFrame, pd.DataFrame]
Rule = Callable[[pd.DataFrame, np.random.Generator], Tables]


def at_random(frame, random) -> Tables:
    is_test = random.random(len(frame)) < 0.5
    return frame[~is_test], frame[is_test].copy()


def selected_by(column: str) -> Rule:
    def rule(frame, random):
        is_test = random.random(len(frame)) < expit(1.5 * normal_scores(frame[column]))
        return frame[~is_test], frame[is_test]

    return rule


def in_time(train: tuple[str, str], test: tuple[str, str]) -> Rule:
    return lambda frame, _: tuple(frame[frame["time"].between(*span)] for span in (train, test))


def losing(blocks: dict[str, list[str]], drivers: dict[str, str] | None = None) -> Rule:
    """Each block is lost in half of the test rows: at random, or where its driver is high."""

    def rule(frame, random):
        train, test = at_random(frame, random)
        whole = test.copy()
        for name, block in blocks.items():
            driver = (drivers or {}).get(name)
            score = normal_scores(whole[driver]) if driver else 0
            is_lost = random.random(len(test)) < expit(3 * score)
            for column in test.columns.intersection(block):
                test[column] = test[column].mask(is_lost)
        return train, test

    return rule


def drifting(column: str, deviations: float, gain: float = 1) -> Rule:
    def rule(frame, random):
        train, test = at_random(frame, random)
        mean, deviation = train[column].mean(), train[column].std()
        test[column] = (mean + gain * (test[column] - mean) + deviations * deviation).round(3)
        return train, test

    return rule


@dataclass(frozen=True)
class Split:
    table: str
    target: str
    kind: str
    rule: Rule
    drifted: str | None = None

    @property
    def flags(self) -> list[str]:
        """For the default method."""
        return ["--drifted", self.drifted] if self.drifted else []

    @property
    def name(self) -> str:
        return f"{self.table}-{self.target}-{self.kind}"

    @property
    def title(self) -> str:
        return f"{self.table} `{self.target}`, {self.kind}"

    def draw(self, seed: int) -> CsvSplit:
        random = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        train, test = self.rule(load(self.table, self.target).reset_index(drop=True), random)
        train, test = (
            rows.sample(min(len(rows), most), random_state=random).drop(
                columns="time", errors="ignore"
            )
            for rows, most in ((train, TRAIN_ROWS), (test, TEST_ROWS))
        )
        return CsvSplit(train, test, ["--target", "y"])


EXAMS = {name: nhanes.BLOCKS[name] for name in ("body", "pressure", "blood", "income")}
BY_HEALTH = {"body": "BMI", "pressure": "Age", "blood": "TotChol", "income": "Poverty"}
BY_TERRAIN = {"height": "Elevation", "slope": "Slope", "access": "Elevation"}

TUNING = [
    Split("bike", "cnt", "none", at_random),
    Split("nhanes", "BMI", "covariate", selected_by("Age")),
    Split("covertype", "2", "covariate", selected_by("Elevation")),
    Split("diabetes", "readmitted", "time", in_time(("early", "early"), ("late", "late"))),
    Split("covertype", "2", "blocks", losing(TERRAIN)),
    Split("nhanes", "DirectChol", "values", losing(EXAMS, BY_HEALTH)),
    Split("bike", "cnt", "values", losing(WEATHER, {"heat": "temp", "air": "hum", "hour": "hr"})),
    Split("bike", "cnt", "drift", drifting("temp", 1), "temp"),
]
HELD_OUT = [
    Split("covertype", "all", "none", at_random),
    Split("nhanes", "BPSysAve", "covariate", selected_by("Age")),
    Split("bike", "cnt", "covariate", selected_by("temp")),
    Split("diabetes", "readmitted", "covariate", selected_by("number_inpatient")),
    Split("bike", "cnt", "time", in_time(("2011-03", "2011-11"), ("2011-12", "2012-03"))),
    Split("nhanes", "DirectChol", "time", in_time(("2011_12",) * 2, ("2009_10",) * 2)),
    Split("nhanes", "Weight", "blocks", losing(EXAMS)),
    Split("covertype", "1", "values", losing(TERRAIN, BY_TERRAIN)),
    Split("nhanes", "Weight", "drift", drifting("Height", -2.5, gain=0.8), "Height"),
    Split("covertype", "2", "drift", drifting("Hillshade_Noon", 1.5), "Hillshade_Noon"),
]
