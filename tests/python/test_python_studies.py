"""Estimates, margins, treatments and verdicts from Python and from C, against the program."""

import json
import os
import pickle
import subprocess

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ONE_NODE, summary

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")


def people(seed, rows=400, older=0):
    random = np.random.default_rng(seed)
    age = random.integers(20, 70, rows) + older
    quit = random.random(rows) < age / 100
    columns = {"age": age, "sex": random.choice(["f", "m"], rows), "quit": quit}
    gain = (age / 10 + 2 * quit + random.normal(size=rows)).round(2)
    return pd.DataFrame({**columns, "gain": gain}, index=7 * np.arange(rows)[::-1])


MARGINS = pd.DataFrame(
    {"column": ["sex", "sex", "age"], "level": ["f", "m", None], "value": [0.6, 0.4, 48]}
)
SURVEY = people(1).assign(WT=lambda table: table.age / 10).drop(columns="gain")


@pytest.mark.parametrize(
    "keywords",
    [
        {"train": people(0), "test": SURVEY, "test_weights": "WT", "balance": "means"},
        {"train": people(0), "margins": MARGINS},
        {"data": people(0), "treatment": "quit", "estimand": "ate"},
    ],
    ids=["survey", "margins", "treatment"],
)
def test_frames_give_the_programs_estimates(keywords):
    result, flags = mmd_dist.kmm(**keywords, outcome=["gain"]), []
    for name, value in keywords.items():
        if isinstance(value, pd.DataFrame):
            value.to_csv(f"{name}.csv", index=False)
            value = f"{name}.csv"
        flags += ["--" + name.replace("_", "-"), value]
    expected = summary("kmm", *flags, "--outcome", "gain", "--out", "w.csv")
    # A file spells the arm True, and a frame has no spelling.
    found, (same,) = result.estimates.loc["gain"].to_dict(), expected["estimates"]
    assert found.pop("arm", "").lower() == same.pop("arm", "").lower()
    assert found == pytest.approx(same)
    assert result.verdict == expected["verdict"]
    assert result.weights.index.equals(people(0).index)
    assert result.weights.to_numpy() == pytest.approx(pd.read_csv("w.csv").weight.to_numpy())


def test_fail_on_raises_an_error_that_holds_the_result():
    train, far = people(0), people(1, older=40)
    assert (
        mmd_dist.kmm(train, people(1), target="gain", fail_on="caution").verdict["grade"] == "good"
    )
    with pytest.raises(mmd_dist.VerdictError, match="the verdict is poor") as raised:
        mmd_dist.kmm(train, far, target="gain", fail_on="poor")
    result = pickle.loads(pickle.dumps(raised.value)).result
    assert result.verdict["grade"] == "poor" and len(result.weights) == len(train)


def test_fail_on_gives_a_c_caller_its_status_and_the_result():
    people(0).to_csv("a.csv", index=False)
    people(1, older=40).to_csv("b.csv", index=False)
    words = ["mmd", "train", "a.csv", "test", "b.csv", "fail-on", "poor"]
    command = ["mpirun", "-n", "2", BUILD / "tests" / "run_from_c", *words]
    done = subprocess.run(
        command, env=os.environ | ONE_NODE, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 3 and json.loads(done.stdout)["verdict"]["grade"] == "poor"


def test_groups_and_arms_are_data_frames():
    data = people(0, 900).assign(dose=lambda table: table.index % 3 * 10, unit="a")
    data.loc[data.index[:4], "unit"] = "b"
    result = mmd_dist.kmm(data=data, treatment="dose", control=20, by=data.unit, outcome="gain")
    groups = result.groups
    assert list(groups.index) == list(groups.name) == ["a", "b"]
    assert list(groups.n_train + groups.n_test) == [896, 4] and groups.verdict["b"] == "poor"
    assert groups.ess["a"] > 200 and np.isnan(groups.ess["b"])
    assert list(result.arms.arm) == ["20", "0", "10"] and list(result.estimates.arm) == ["0", "10"]
    assert list(result.group_estimates.group) == ["a", "a"]
    assert list(result.group_estimates.estimate) == [e["estimate"] for e in groups.estimates["a"]]
    assert result.group_weights.gt(0).equals(data.unit.eq("a")) and result.weights.gt(0).all()
    plain = mmd_dist.kmm(data=data, treatment="dose", control=20, outcome="gain")
    assert plain.weights.equals(result.weights) and plain.group_weights is None
    assert plain.groups.empty and "verdict" in plain.groups
