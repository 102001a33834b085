"""A treatment of three arms or more."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary

STUDY = ["--data", "a.csv", "--treatment", "t", "--outcome", "y"]
LEVELS = ["high", "low", "none"]


def write(rows=1500):
    """The effects against "none" are 2 + x and 1."""
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, rows))
    arm = np.argmax(np.c_[0.6 * x, 0.5 * z, 0 * x] + random.gumbel(size=(rows, 3)), axis=1)
    y = 2 * x + z + (2 + x) * (arm == 0) + (arm == 1) + random.normal(size=rows)
    frame = pd.DataFrame({"x": x, "z": z, "t": np.take(LEVELS, arm), "y": y})
    frame.to_csv("a.csv", index=False)
    return frame


def weigh(*flags, **options):
    found = summary("kmm", *STUDY, *flags, "--out", "w.csv", **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip").weight.to_numpy()


@pytest.mark.parametrize(
    ("flags", "target"),
    [
        ([], LEVELS),
        (["--estimand", "atc"], ["none"]),
        (["--estimand", "att"], ["high", "low"]),
        (["--treated", "high"], ["high"]),
    ],
)
def test_every_arm_is_made_to_resemble_the_target(flags, target):
    frame = write()
    found, weights = weigh("--control", "none", "--balance", "means", *flags)
    over = frame[frame.t.isin(target)]
    arms = found["treatment"]["arms"]
    assert [arm["level"] for arm in arms] == ["none", "high", "low"]
    for arm in arms:
        rows = frame.t == arm["level"]
        means = np.average(frame[rows][["x", "z"]], 0, weights[rows])
        assert means == pytest.approx(over[["x", "z"]].mean(), abs=1e-5)
        assert weights[rows].mean() == pytest.approx(1) and arm["rows"] == rows.sum()
        assert arm["ess"] == pytest.approx(rows.sum() ** 2 / (weights[rows] ** 2).sum())
        assert arm["is_weighted"] == (target != [arm["level"]]) == ("verdict" in arm)
    assert found["verdict"]["grade"] == "good"
    for effect, truth in zip(found["estimates"], (2 + over.x.mean(), 1), strict=True):
        assert abs(effect["estimate"] - truth) < 3 * effect["se"] < 0.5
    means = {mean["arm"]: mean["estimate"] for mean in found["arms"]}
    for effect in found["estimates"]:
        assert effect["estimate"] == pytest.approx(means[effect["arm"]] - means["none"])


@pytest.mark.parametrize(
    ("control", "others"),
    [
        ("control", ["Treatment"]),
        ("PLACEBO", ["10 mg", "None"]),
        ("unvaccinated", ["Vaccinated"]),
        ("no drug", ["birth control", "drug"]),
        ("pills", ["Active"]),
        ("before", ["after"]),
        ("low", ["high", "medium"]),
        ("none", ["high", "low"]),
        ("0", ["-1", "1"]),
    ],
)
def test_the_names_of_the_levels_tell_the_control(control, others):
    frame = write(60)
    frame.assign(t=np.resize([*others, control], 60)).to_csv("a.csv", index=False)
    assert weigh()[0]["treatment"]["control"]["level"] == control


def test_the_control_is_otherwise_the_first_level_unless_it_is_named():
    frame = write(300).replace({"none": "mid", "high": "deep"})
    frame.to_csv("a.csv", index=False)
    found, _ = weigh()
    assert (
        found["treatment"]["control"]["level"] == "deep" == found["treatment"]["arms"][0]["level"]
    )
    assert "--control names another" in found["warnings"][0]
    frame[frame.t != "low"].to_csv("a.csv", index=False)
    assert weigh()[0]["treatment"]["treated"]["level"] == "mid"
    assert np.array_equal(weigh("--control", "mid")[1], weigh("--treated", "deep")[1])


def test_ranks_streaming_and_stops_do_not_change_the_bits():
    frame = write(900)
    frame.assign(who=frame.index // 3, w=1 + frame.z.abs()).to_csv("a.csv", index=False)
    flags = ["--cluster", "who", "--train-weights", "w"]
    expected, weights = weigh(*flags)
    assert np.array_equal(weigh(*flags, "--memory", "1G", ranks=2)[1], weights)
    flags += ["--checkpoint", "c.h5"]
    for step in (6, 3):
        stop_at_step(step, "kmm", *STUDY, *flags)
    found, again = weigh(*flags, ranks=3)
    assert found["resumed"] and np.array_equal(again, weights)
    for key in ("estimates", "arms", "treatment", "terms"):
        assert found[key] == expected[key]


def test_a_solve_that_gives_up_its_rich_terms_leaves_them_to_no_other_arm():
    random, no_gain = np.random.default_rng(0), 6
    x = random.uniform(0, 3, (6000, 3))
    scores = 3 * np.eye(3)[np.floor(x).sum(axis=1).astype(int) % 3]
    arm = np.argmax(scores + random.gumbel(size=scores.shape), axis=1)
    pd.DataFrame(x).add_prefix("x").assign(t=arm, y=x[:, 0]).to_csv("a.csv", index=False)
    flags = ["--fail-on", "never", "--checkpoint", "c.h5"]
    expected = weigh(*flags)[1]
    stop_at_step(20, "kmm", *STUDY, *flags)
    with h5py.File("c.h5", "r+") as saved:
        assert saved["arms/solved"][0] == 0 and saved["boost/size"][:].any()
        saved["refine/step"][0] = no_gain
        del saved["refine/step"].attrs["crc32"]
    found, weights = weigh(*flags)
    assert found["resumed"] and not np.array_equal(weights, expected)
    assert np.array_equal(weights[arm > 0], expected[arm > 0])


def test_an_outcome_that_follows_one_arm_s_rich_shift_is_corrected_for_it():
    random = np.random.default_rng(0)
    x = random.uniform(0, 4, (24000, 3))
    score = np.floor(x).sum(axis=1) % 2 * 2 - 1
    arm = np.argmax(np.outer(score, [0, 1, 0]) + random.gumbel(size=(len(x), 3)), axis=1)
    y = score + arm + 0.3 * random.normal(size=len(x))
    pd.DataFrame(x).add_prefix("x").assign(t=arm, y=y).round(3).to_csv("a.csv", index=False)
    effect, _ = summary("kmm", *STUDY)["estimates"]
    assert abs(effect["estimate"] - 1) < min(3.5 * effect["se"], 0.4)


def test_repeated_rows_count_once_in_every_arm():
    frame = write(450)
    expected = weigh()[0]["treatment"]["arms"]
    frame.loc[frame.index.repeat(5)].to_csv("a.csv", index=False)
    for arm, once in zip(weigh()[0]["treatment"]["arms"], expected, strict=True):
        assert arm["ess"] == pytest.approx(once["ess"], rel=0.15)


def test_the_verdict_is_that_of_the_worst_arm():
    frame = write()
    frame.assign(z=frame.z.mask(frame.t == "low", frame.z.abs() + 1)).to_csv("a.csv", index=False)
    found = summary("kmm", *STUDY, "--report", "r.html")
    assert found["verdict"]["grade"] == "poor" and found["treatment"]["shown"] == "low"
    assert found["support"]["column"] == "z"
    assert Path("r.html").read_text().count('class="forest"') == 1


def test_twenty_arms_are_weighed_and_forecast():
    frame = write(1200)
    frame.assign(t=frame.index % 20, y=frame.x + frame.index % 20).to_csv("a.csv", index=False)
    effects = [effect["estimate"] for effect in weigh()[0]["estimates"]]
    assert effects == pytest.approx(range(1, 20), abs=0.5)
    assert "Estimate for 1 rank" in run("kmm", *STUDY, "--dry-run").stdout


@pytest.mark.parametrize(
    ("level", "flags", "message"),
    [
        ("lone", [], "only one row has 'lone' as its treatment 't'; each arm needs at least 2"),
        ("low", ["--control", "no"], "which has 'high', 'low' and 'none'"),
        ("low", ["--control", "low", "--treated", "low"], "both name 'low'"),
        ("low", ["--treated", "low", "--estimand", "ate"], "contradicts"),
    ],
)
def test_mistakes_get_one_message(level, flags, message):
    frame = write(100)
    frame.assign(t=frame.t.mask(frame.index == 7, level)).to_csv("a.csv", index=False)
    assert message in refusal("kmm", *STUDY, *flags, ranks=2 if level == "lone" else 1)
