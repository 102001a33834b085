"""--margins and --balance means."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary

PAIR = ["--train", "train.csv", "--test", "test.csv"]
MARGINS = ["--train", "train.csv", "--margins", "margins.csv"]
SHARES = {"sex": {"f": 0.52, "m": 0.48}, "zone": {1: 0.2, 2: 0.3, 3: 0.5}}
LINES = "sex,f,0.52\nsex,m,0.48\nzone,1,0.2\nzone,2,0.3\nzone,3,0.5\n"


def sample(rows=500, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": 45 + 12 * random.normal(shift, 1, rows)})
    frame["sex"] = random.choice(["f", "m"], rows, p=[0.35, 0.65])
    frame["zone"] = random.choice([1, 2, 3], rows, p=[0.5, 0.3, 0.2])
    frame["y"] = frame.zone + 2 * (frame.sex == "f") + random.normal(size=rows)
    frame["w"] = random.uniform(0.5, 3, rows)
    return frame


def write(frame, lines=LINES):
    frame.to_csv("train.csv", index=False)
    Path("margins.csv").write_text("column,level,value\n" + lines)
    return frame


def weigh(*arguments, **options):
    found = summary("kmm", *arguments, "--out", "w.csv", **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip").weight.to_numpy()


def fit_proportionally(frame, weights):
    for _ in range(200):
        for column, shares in SHARES.items():
            held = weights.groupby(frame[column]).transform("sum")
            weights = weights * frame[column].map(shares) / held
    return weights.to_numpy() * len(frame)


@pytest.mark.parametrize("has_own_weights", [False, True])
def test_margins_agree_with_iterative_proportional_fitting(has_own_weights):
    frame = write(sample())
    flags = ["--train-weights", "w"] if has_own_weights else []
    found, weights = weigh(*MARGINS, *flags, "--outcome", "y,sex", ranks=3)
    assert weights == pytest.approx(fit_proportionally(frame, frame.w**has_own_weights), rel=1e-7)
    assert found["verdict"]["grade"] == "good"
    assert [m["weighted"] for m in found["margins"]] == pytest.approx([0.52, 0.48, 0.2, 0.3, 0.5])

    # The survey literature's standard error, from the residuals on the margins' indicators.
    x = pd.get_dummies(frame[["sex", "zone"]].astype(str)).to_numpy(float)
    root = np.sqrt(weights)
    residuals = frame.y - x @ np.linalg.lstsq(x * root[:, None], frame.y * root, rcond=None)[0]
    mean, women, _ = found["estimates"]
    assert mean["se"] == pytest.approx(np.linalg.norm(weights * residuals) / len(frame), rel=0.03)
    assert women["estimate"] == pytest.approx(0.52) and women["se"] < 1e-6


@pytest.mark.parametrize(
    "text",
    [
        "column,level,value\nsex,f,5200\nzone,3,5000\nsex,m,4800\nzone,1,2000\nzone,2,3000\n",
        'column,level,value\nsex,f,52%\nsex,m,48%\nzone,1,"2,000,000"\nzone,2,3e6\nzone,3,5e6\n',
        "\ufeffColumn;Level;Value\r\nSEX;f;52\r\n; m ;48\r\n;;\r\n"
        "zone;1;0,2\r\n;2;0,3\r\n;3;0,5\r\n",
        "value,column,level,source\n.52,sex,f,a\n.2,zone,1.0,a\n.3,zone,2.0,b\n0,zone,9,b\n",
        "column,level,value\nsex,f,520\nsex,Total,1000\nzone,1,200\nzone,3,500\n",
    ],
)
def test_margins_as_users_write_them(text):
    frame = write(sample())
    Path("margins.csv").write_text(text)
    assert weigh(*MARGINS)[1] == pytest.approx(fit_proportionally(frame, frame.w**0), rel=1e-7)


def test_means_booleans_and_missing_cells():
    frame = sample()
    frame["owns"] = frame.w > 2
    frame.loc[::7, "age"], frame.loc[::9, "sex"] = np.nan, None
    found, weights = weigh_after(frame, LINES + "age,,50\nowns,FALSE,0.3\n")
    for column, target in [(frame.age, 50), (frame.sex.map({"f": 1, "m": 0}), 0.52)]:
        has = column.notna()
        assert np.average(column[has], weights=weights[has]) == pytest.approx(target, rel=1e-7)
    assert np.average(frame.owns, weights=weights) == pytest.approx(0.7)
    assert "among the rows that have a value" in found["warnings"][0]


def weigh_after(frame, lines, *flags):
    write(frame, lines)
    return weigh(*MARGINS, *flags)


def test_the_bound_a_share_of_zero_and_min_ess():
    frame = sample()
    _, weights = weigh_after(frame, LINES, "--bound", 3)
    assert weights.max() == pytest.approx(3)
    assert np.average(frame.zone == 3, weights=weights) == pytest.approx(0.5)
    _, weights = weigh_after(frame, "zone,1,0\nzone,2,0.5\nzone,3,0.5\n")
    assert weights[frame.zone == 1].max() < 1e-7
    found, _ = weigh_after(frame, LINES, "--min-ess", 0.85)
    assert 0.85 <= found["ess"] / len(frame) < 0.86
    assert found["verdict"]["grade"] != "good"


def test_the_summary_and_the_page_speak_of_no_test_table():
    write(sample(), LINES + "age,,50\n")
    text = run("kmm", *MARGINS, "--outcome", "y", "--report", "page.html").stdout
    page = Path("page.html").read_text()
    for shown in (text, page):
        assert "The weights meet the margins." in shown
        assert "test rows" not in shown and "MMD²" not in shown
    assert summary("kmm", *MARGINS, "--dry-run")["dry_run"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("sex,f,0.6\nsex,m,0.6\n", "levels of 'sex' add up to 1.2"),
        ("sex,f,0.3\nsex,m,0.3\n", "levels of 'sex' add up to 0.6"),
        ("sex,f,500\nsex,m,500\nzone,1,400\nzone,2,400\nzone,3,400\n", "add up to 1200"),
        ("sex,f,0.5\nwoman,1,0.7\nzone,1,0.4\n", "margins of 'sex', 'woman' in"),
        ("sex,w,0.5\nsex,m,0.5\n", "level 'w' of 'sex', which no training row has"),
        ("zone,1,0.5\nzone,2,0.5\n", "no share for the level '3'"),
        ("zone,1,500\n", "gives no total"),
        ("zones,1,0.5\n", "zone"),
        ("sex,f,0.5\nsex,f,0.4\n", "twice"),
        ("sex,f,-1\n", "negative"),
        ("sex,f,\nsex,m,0.5\n", "row 1 has no value"),
        ("sex,,0.5\n", "holds text"),
        ("age,,450\n", "no weights can reach"),
        ("zone,,2\nzone,1,0.5\n", "a mean and another margin"),
    ],
)
def test_margins_that_cannot_hold_get_one_message(lines, message):
    write(sample().assign(woman=lambda f: (f.sex == "f") * 1), lines)
    assert message in refusal("kmm", *MARGINS)


def test_options_that_margins_have_no_use_for_are_refused():
    write(sample())
    assert "keep one" in refusal("kmm", *MARGINS, "--test", "train.csv")
    assert "raking" in refusal("kmm", *MARGINS, "--method", "evfkmm")
    assert "no heading 'column'" in refusal("kmm", *MARGINS[:3], "train.csv")


def write_pair(change=lambda test: test):
    train, test = sample(400), change(sample(300, 1, 0.6))
    train.loc[::11, "age"], test.loc[::5, "age"] = np.nan, np.nan
    train.loc[3, "y"] = 60
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train, test


def gaps(train, test, weights):
    def means(frame, weights):
        parts = {"missing": frame.age.isna(), "f": frame.sex == "f", "y": frame.y, "age": frame.age}
        table = pd.DataFrame(parts).astype(float)
        return table.mul(weights, axis=0).sum() / table.notna().mul(weights, axis=0).sum()

    return (means(train, weights) - means(test, np.ones(len(test)))).abs()


@pytest.mark.parametrize("flags", [[], ["--method", "evfkmm"], ["--preset", "paper"]])
def test_balance_means_is_exact_after_any_method(flags):
    train, test = write_pair()
    found, weights = weigh(*PAIR, "--balance", "means", *flags, ranks=2)
    assert gaps(train, test, weights).max() < 1e-6
    assert found["unmatched_columns"] == [] and weights.mean() == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda test: test.assign(w=test.w + 5), ["w"]),
        (lambda test: test.assign(zone=test.zone.mask(test.index < 30, 4)), ["zone"]),
    ],
)
def test_what_cannot_be_matched_is_named_and_the_rest_is_exact(change, columns):
    train, test = write_pair(change)
    found, weights = weigh(*PAIR, "--balance", "means", "--categorical", "zone")
    assert found["unmatched_columns"] == columns
    assert any(f"cannot match '{columns[0]}'" in warning for warning in found["warnings"])
    assert gaps(train, test, weights).max() < 1e-6


def test_columns_that_conflict_only_together_are_named():
    train, test = write_pair()
    train.assign(twin=train.w).to_csv("train.csv", index=False)
    test.assign(twin=test.w + 0.1).to_csv("test.csv", index=False)
    found, weights = weigh(*PAIR, "--balance", "means")
    assert found["unmatched_columns"] and set(found["unmatched_columns"]) <= {"w", "twin"}
    assert gaps(train, test, weights).max() < 1e-6


def test_min_ess_outranks_the_means():
    train, test = write_pair()
    found, weights = weigh(*PAIR, "--balance", "means", "--min-ess", 0.9)
    assert 0.9 <= found["ess"] / len(train) < 0.92
    assert "age" in found["unmatched_columns"]
    assert any("gave way to --min-ess" in warning for warning in found["warnings"])
    assert gaps(train, test, weights).age < gaps(train, test, np.ones(len(train))).age


@pytest.mark.parametrize("rows", [300, 2500])
@pytest.mark.parametrize(
    "flags",
    [
        [*MARGINS, "--train-weights", "w", "--bound", 4],
        [*MARGINS, "--min-ess", 0.85],
        [*PAIR, "--balance", "means"],
    ],
)
def test_raking_has_the_same_bits_on_any_ranks(flags, rows):
    frame = sample(rows)
    frame.loc[::7, "age"] = np.nan
    write(frame, LINES + "age,,47\n")
    sample(700, 1, 0.6).to_csv("test.csv", index=False)
    alone, *shared = (weigh(*flags, ranks=ranks)[1] for ranks in (1, 2, 3))
    assert alone.std() > 0.1 and all(np.array_equal(alone, other) for other in shared)


def test_margins_that_leave_a_cell_no_weight_are_met():
    frame = sample(3000)
    frame["mother"] = ((frame.sex == "f") & (frame.w > 1)) * 1
    _, weights = weigh_after(frame, LINES + "mother,1,0.52\n")
    assert np.average(frame.mother, weights=weights) == pytest.approx(0.52, abs=1e-8)
    assert weights[(frame.sex == "f") & (frame.mother == 0)].max() < 1e-6


def test_raking_stops_when_asked_and_the_same_command_finishes():
    write_pair()
    command = ["kmm", *PAIR, "--balance", "means", "--out", "w.csv", "--checkpoint", "state.h5"]
    solve_steps = summary("kmm", *PAIR)["solves"]["steps"]
    _, unbroken = weigh(*PAIR, "--balance", "means")
    Path("w.csv").unlink()
    # Learning the kernel and finding its means take a step each.
    stop_at_step(2 + solve_steps + 1, *command, "--checkpoint-interval", 0)
    assert not Path("w.csv").exists()
    with h5py.File("state.h5") as state:
        assert state["learned/state"][0] == solve_steps
    assert summary(*command)["resumed"]
    assert np.array_equal(pd.read_csv("w.csv", float_precision="round_trip").weight, unbroken)


def test_percentages_may_miss_100_by_their_rounding_but_no_more():
    rows = np.arange(280)
    pd.DataFrame({"a": rows % 7, "b": rows // 7 % 4, "y": rows % 3}).to_csv("t.csv", index=False)

    def rake_to(**columns):
        lines = [(name, *line) for name, values in columns.items() for line in enumerate(values)]
        pd.DataFrame(lines, columns=["column", "level", "value"]).to_csv("m.csv", index=False)
        return summary("kmm", "--train", "t.csv", "--margins", "m.csv", "--outcome", "y")

    found = rake_to(a=[14] * 7, b=[25, 25, 25, 26])
    assert found["verdict"]["grade"] == "good"
    assert found["margins"][0]["weighted"] == pytest.approx(1 / 7)
    found = rake_to(b=[24] * 4)
    assert found["verdict"]["grade"] == "caution" and "total" not in found["estimates"][0]
