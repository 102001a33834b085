"""`monitor`: its windows, its alarms and its outputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from pages import read_page
from production import DAYS, FILES, MODEL, days, monitor, save


def named(window):
    return [column["name"] for column in window["columns"] if column["alarm"]]


def test_ordinary_days_seldom_raise_an_alarm_although_their_rows_share_shocks():
    rates = [
        np.mean([w["alarm"] for w in monitor(*days(seed, 60, 100, 40), *DAYS)["windows"]])
        for seed in range(8)
    ]
    assert 0.02 < np.mean(rates) < 0.08


BREAKS = {
    "moves": lambda cells: cells + 2,
    "sticks": lambda cells: cells * 0 + 0.25,
    "goes missing": lambda cells: cells * np.nan,
    "changes its unit": lambda cells: cells * 100,
}


@pytest.mark.parametrize("how", BREAKS)
@pytest.mark.parametrize("reference_days", [60, 12, 0])
def test_a_column_that_breaks_is_named_and_stops_the_job(how, reference_days):
    train, test = days(0, reference_days or 20, 20)
    train = train if reference_days else train.drop(columns="at")
    test.loc[test.index[-500:], "b"] = BREAKS[how](test.b[-500:])
    found = monitor(train, test, *DAYS, "--fail-on=caution", code=3)
    assert [named(window)[0] for window in found["windows"][-5:]] == ["b"] * 5
    assert found["reference"]["windows"] == reference_days
    assert "'b'" in found["verdict"]["checks"][0]["text"]


def test_a_new_level_is_named_and_an_earlier_alarm_stops_nothing():
    train, test = days(1, 60, 20)
    test.loc[test.index[:100], "kind"] = "new"
    found = monitor(train, test, *DAYS, "--fail-on=caution", code=0)
    assert named(found["windows"][0])[0] == "kind" and found["verdict"]["grade"] == "good"


@pytest.mark.parametrize("has_windows", [True, False])
def test_columns_that_look_like_bookkeeping_once_they_break_are_named(has_windows):
    train, test = (
        rows.assign(tenure_month=rows.index % 12 + 1, currency="USD", split=name)
        for rows, name in zip(days(0, 30, 1), ("old", "new"), strict=True)
    )
    train = train if has_windows else train.drop(columns="at")
    for broken in {"tenure_month": 0}, {"currency": "EUR"}:
        (window,) = monitor(train, test.assign(**broken), *DAYS)["windows"]
        assert named(window)[0] in broken and "split" not in named(window)


def test_a_flag_that_sticks_at_its_usual_value_is_named():
    random = np.random.default_rng(0)
    train, test = days(0, 50, 10, 300)
    rates = random.uniform(0.08, 0.36, 50).repeat(300)
    found = monitor(train.assign(rain=random.random(15000) < rates), test.assign(rain=False), *DAYS)
    assert all("rain" in named(window) for window in found["windows"])


def test_many_rare_levels_raise_an_alarm_only_when_they_are_recoded():
    random = np.random.default_rng(0)
    train, test = (
        rows.assign(zip=[f"z{k}" for k in random.integers(3000, size=len(rows))])
        for rows in days(0, 40, 20, 200)
    )
    test.loc[test.index[-200:], "zip"] = "new " + test.zip[-200:]
    *usual, last = monitor(train, test, *DAYS)["windows"]
    assert sum("zip" in named(window) for window in usual) <= 2
    assert named(last)[0] == "zip" and last["columns"][0]["distance"] > 0.8


@pytest.mark.parametrize("change", [lambda p: 1 - p, lambda p: p[::-1]])
def test_scores_that_no_longer_go_with_their_rows_are_not_blamed_on_the_label(change):
    train, test = days(0, 40, 1, 300)
    (window,) = monitor(train, test.assign(p=change(test.p.to_numpy())), *DAYS, *MODEL)["windows"]
    assert "p" in named(window) and window["columns"][0]["change"] == "pairing"
    assert window["cause"] == "features" and window["unfamiliar"] == 1


def test_without_windows_in_the_reference_an_alarm_needs_a_size():
    random = np.random.default_rng(0)
    train, test = (pd.DataFrame({"x": random.normal(size=20_000)}) for _ in range(2))
    for shift, has_alarm in (0.1, False), (0.4, True):
        found = monitor(train, test + shift)
        (window,) = found["windows"]
        assert window["p_value"] < 0.01 and window["alarm"] == has_alarm
        assert "assumed to be independent" in found["verdict"]["checks"][-1]["text"]
    assert window["mmd2"] == pytest.approx(summary("mmd", *FILES)["mmd2"], rel=0.02)


def test_small_windows_are_allowed_their_noise():
    train, test = days(2, 60, 100, 400)
    found = monitor(train, test.groupby("at").head(12), *DAYS)
    assert np.mean([window["alarm"] for window in found["windows"]]) < 0.12


def test_the_calendar_is_not_watched_but_a_trait_or_a_kept_column_is():
    train, test = (
        rows.assign(month=rows["at"].dt.month, day=rows["at"].dt.day, year=2000 + rows.index % 9)
        for rows in days(3, 59, 31)
    )
    test.loc[test.index[-100:], "year"] = 2000
    found = monitor(train, test, *DAYS)
    assert found["calendar"] == ["month", "day"] and named(found["windows"][-1]) == ["year"]
    assert np.mean([window["alarm"] for window in found["windows"]]) < 0.25
    assert named(monitor(train, test, *DAYS, "--keep=month")["windows"][0])[0] == "month"


@pytest.mark.parametrize(
    ("unit", "period", "name"),
    [
        ("hour", "h", "%Y-%m-%dT%H:00"),
        ("day", "D", "%Y-%m-%d"),
        ("week", "W", "%Y-%m-%d"),
        ("month", "M", "%Y-%m"),
        ("YEAR", "Y", "%Y"),
    ],
)
def test_times_in_any_order_and_zone_are_cut_as_pandas_cuts_them(unit, period, name):
    random = np.random.default_rng(0)
    hours = random.choice(random.integers(-9000, 9000, 40), 400) + random.random(400)
    times = pd.Timestamp("1970-01-01") + pd.to_timedelta(pd.Series(hours * 3600).astype(int), "s")
    zones = random.choice(["Asia/Tokyo", "America/Lima", "UTC"], 400)
    written = [
        t.tz_localize("UTC").tz_convert(z).isoformat() for t, z in zip(times, zones, strict=True)
    ]
    test = pd.DataFrame({"at": [*written, None], "x": random.normal(size=401)})
    found = monitor(test[["x"]], test, "--windows", f"at:{unit}", ranks=1 + (unit == "day"))
    expected = times.dt.to_period(period).dt.start_time.value_counts().sort_index()
    assert [(w["name"], w["rows"]) for w in found["windows"]] == [
        (start.strftime(name), rows) for start, rows in expected.items()
    ]
    told = " ".join(found["warnings"])
    assert "1 row, which is in no window" in told and (unit != "day" or "have no rows" in told)


def test_labels_and_counts_of_rows_make_windows_in_order():
    train, test = days(0, 20, 3)

    def names(labels, *flags):
        rows = test.assign(w=np.repeat(labels, 100))
        return [window["name"] for window in monitor(train, rows, *flags)["windows"]]

    assert names(["w10", "w2", "w9"], "--windows=w") == ["w2", "w9", "w10"]
    assert names([10, -1, 2.5], "--windows=w") == ["-1", "2.5", "10"]
    dates = names(["31/01/2025", "01/02/2025", "15/12/2024"], "--windows=w")
    assert dates == ["2024-12-15", "2025-01-31", "2025-02-01"]
    for labels in (
        ["Nov 2024", "December 2024", "Jan 2025"],
        ["11/2024", "12/2024", "01/2025"],
        ["Q3 2024", "Q4 2024", "Q1 2025"],
        ["Nov", "Dec", "Jan"],
    ):
        assert names(labels[::-1], "--windows=w") == labels
    for labels in (
        ["Feb-25", "Dec-24", "Jan-25"],
        [20250228, 20241201, 20250131],
        [1738454400, 1733011200, 1735689600],
        [1738454400000, 1733011200000, 1735689600000],
    ):
        assert names(labels, "--windows=w:month") == ["2024-12", "2025-01", "2025-02"]
    assert names([0] * 3, "--window-rows=200", "--drop=w") == ["rows 1 to 200", "rows 201 to 300"]


def test_a_window_of_one_row_is_reported_but_not_judged():
    train, test = days(0, 20, 3)
    test.loc[test.index[100:], "b"] += 5
    found = monitor(train, test[:201], *DAYS, *MODEL)
    last = found["windows"][-1]
    assert (last["rows"], last["alarm"], last["p_value"]) == (1, False, None)
    assert last["metrics"]["auc"]["realised"] is None and last["label_changed"] is None
    assert found["verdict"]["grade"] == "caution"
    test.loc[test.index[200:], "b"] -= 5
    assert "2025-01-22" in monitor(train, test[:212], *DAYS)["verdict"]["checks"][0]["text"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--windows=at:fortnight"], "give hour, day, week, month or year"),
        (["--windows=a:day"], "needs dates"),
        (["--windows=a"], "a window for nearly every row"),
        (["--windows=when"], "--windows"),
        (["--windows=blank"], "missing in every row"),
        (["--windows=at", "--window-rows=5"], "keep one"),
        (["--score=p"], "--score needs --target"),
        (["--target=y", "--score=a"], "must be a probability from 0 to 1"),
        (["--target=y", "--score=y"], "both the target and a score"),
        (["--target=y", "--score=blank"], "missing in every row"),
        (["--target=kind", "--score=p"], "a probability for each class"),
        (["--target=b", "--score=a", "--threshold=0.3"], "--threshold is for two classes"),
    ],
)
def test_bad_input_gets_one_message(flags, cause):
    save(*(rows.assign(blank=np.nan) for rows in days(0, 3, 3)))
    assert cause in refusal("monitor", *FILES, *flags, ranks=1 + ("--score=a" in flags))


def test_ranks_streaming_and_a_checkpoint_change_no_bit():
    train, test = days(0, 20, 12, 60)
    # The last window is shared by a team.
    test = pd.concat([test, days(1, 1, 1, 14_000)[1].assign(at=pd.Timestamp("2026-01-01"))])
    expected = monitor(train, test, *DAYS, *MODEL)["windows"]
    words = "monitor", *FILES, *DAYS, *MODEL
    streamed = summary(*words, "--memory=1G", ranks=3)
    assert streamed["windows"] == expected and streamed["scratch_bytes_per_rank"] > 0
    stop_at_step(40, *words, "--checkpoint=saved")
    assert "another job" in refusal(*words, "--checkpoint=saved", "--threshold=0.4")
    resumed = summary(*words, "--checkpoint=saved", ranks=2)
    assert resumed["resumed"] and resumed["windows"] == expected


def test_more_ranks_than_windows_or_rows():
    train, test = days(0, 3, 1, 10)
    expected = monitor(train, test[:3], *DAYS, *MODEL)["windows"]
    assert summary("monitor", *FILES, *DAYS, *MODEL, ranks=5)["windows"] == expected


def test_names_stay_text_in_the_file_and_the_page():
    names = ["=1+1", "<script>alert(1)</script>", "007"]
    train, test = (rows.rename(columns={"b": "<b>"}) for rows in days(0, 20, 3))
    test = test.assign(w=np.repeat(names, 100), **{"<b>": test["<b>"] + 9})
    outputs = "--out=windows.csv", "--report=report.html"
    found = monitor(train, test, "--windows=w", *MODEL, *outputs, ranks=2)["windows"]
    written = pd.read_csv("windows.csv", dtype={"name": str})
    assert sorted(written.name) == ["'=1+1", "007", names[1]]
    assert list(written.auc_low) == pytest.approx([w["metrics"]["auc"]["low"] for w in found])
    assert written["columns"].str.startswith("<b>").all() and written.alarm.all()
    shown = read_page().section("The latest windows").text
    assert all(name in shown for name in [*names, "<b>"])


def test_the_page_of_a_thousand_windows_is_small_and_keeps_a_lone_alarm():
    train, test = days(0, 40, 1000, 12)
    test.loc[test.index[6000:6012], "b"] = np.nan
    save(train, test)
    shown = run("monitor", *FILES, *DAYS, *MODEL, "--report=report.html").stdout
    assert len(shown.splitlines()) < 60 and Path("report.html").exists()
    page = read_page()
    assert page.section("The last 60 windows").figure("AUC").find("path", "band")
    whole = page.section("All windows")
    assert "M250 0h1" in whole.figure("Accuracy").find("path", "alarmed")[0].attributes["d"]
    assert "M250 " in whole.find("path", "shade4")[-1].attributes["d"]
