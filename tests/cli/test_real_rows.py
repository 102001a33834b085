"""Rows, keys and parts that only look like something else are read as what they are."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import HAS_PARQUET, refusal, run, summary

pytestmark = pytest.mark.skipif(not HAS_PARQUET, reason="built without Parquet")

FEATURES = ["bmi", "bp", "chol", "pulse"]


def exams(seed=0, skipped=0.0, holes=0.0, rows=600):
    """People who skipped the exam lack every feature, and have a higher outcome."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(2), columns=FEATURES)
    skips = random.random(rows) < skipped
    frame["y"] = (frame.bmi + 4 * skips).round(2)
    frame.loc[random.random(rows) < holes, "chol"] = np.nan
    frame.loc[skips, FEATURES] = np.nan
    return frame


def inspected(frame, ranks=1, **options):
    """The rows that are kept, and whether a warning asks for --empty-rows."""
    frame.to_csv("t.csv", index=False, **options)
    found = summary("inspect", "t.csv", ranks=ranks)
    return found["table"]["rows"], any("may be real rows" in text for text in found["warnings"])


@pytest.mark.parametrize(("ending", "ranks"), [("csv", 3), ("parquet", 1)])
def test_rows_without_features_stay_in_both_tables(ending, ranks):
    train, test = exams(0, 0.25), exams(1, 0.25)
    for name, frame in ("a", train), ("b", test[FEATURES]):
        getattr(frame, f"to_{ending}")(f"{name}.{ending}", index=False)
    pair = ("--train", f"a.{ending}", "--test", f"b.{ending}", "--target", "y")
    found = summary("kmm", *pair, "--out", "w.csv", ranks=ranks)
    assert found["inputs"]["test"]["rows"] == len(test) and found["verdict"]["grade"] == "good"
    weight = pd.read_csv("w.csv").weight
    assert np.average(train.y, weights=weight) == pytest.approx(test.y.mean(), abs=0.15)


def test_scattered_empty_rows_are_judged_by_the_other_cells():
    holed = exams(0, 0.2, 0.1)[FEATURES]
    assert inspected(holed, na_rep=".") == (600, False)
    assert inspected(holed.reindex(range(900)), ranks=2)[0] == holed.last_valid_index() + 1
    few, many = exams(0, 0.04)[FEATURES], exams(0, 0.25)[FEATURES]
    assert inspected(few) == (few.bmi.count(), False)
    assert inspected(many) == (many.bmi.count(), True)


def test_separators_are_left_out_among_missing_cells():
    frame = exams(0, 0, 0.1)
    assert inspected(frame.set_index(np.arange(600) * 11 // 10).reindex(range(659))) == (600, False)
    group = np.sort(np.random.default_rng(0).integers(0, 30, 600))
    grouped = frame.assign(group=group).set_index(np.arange(600) + group)
    assert inspected(grouped.reindex(range(629))) == (600, False)


def test_keys_join_as_they_were_written():
    frame = exams(rows=60)
    frame.to_csv("b.csv", index=False)
    pair = ("kmm", "--train", "a.csv", "--test", "b.csv", "--id", "id", "--fail-on", "never")
    total = ",".join(["Total", *(f"{value:.2f}" for value in frame.sum())])
    long_keys = pd.Index(2**60 + np.arange(60), name="id")
    Path("a.csv").write_text(frame.set_index(long_keys).to_csv() + total + "\n")
    run(*pair, "--out", "w.parquet")
    assert list(pd.read_parquet("w.parquet").id[:60]) == list(long_keys)
    run(*pair, "--out", "w.csv", ranks=2)
    assert pd.read_csv("w.csv").id.equals(pd.read_csv("a.csv").id)
    run("mmd", *pair[1:7], "--weights", "w.csv", "--permutations", 0)

    lines = (
        frame.set_index(pd.Index([f" k{i:<4}" for i in range(60)], name="id")).to_csv().split("\n")
    )
    Path("a.csv").write_text("\n".join([*lines[:30], "\xa0", *lines[30:]]), encoding="utf-8")
    run(*pair, "--out", "w.csv")
    assert list(pd.read_csv("w.csv").id.fillna("\xa0")) == list(pd.read_csv("a.csv").id)


@pytest.mark.parametrize(
    ("sure", "unsure", "flag"),
    [("1.25", "1,125", "--decimal"), ("03/25/2024", "04/03/2024", "--date-order")],
)
def test_a_part_does_not_settle_one_with_another_delimiter(sure, unsure, flag):
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("x,c\n" + "".join(f"{i},{sure}\n" for i in range(20)))
    Path("parts/b.csv").write_text("x;c\n" + "".join(f"{i};{unsure}\n" for i in range(20)))
    message = refusal("mmd", "--train", "parts", "--test", "parts", ranks=2)
    assert flag in message and "semicolons" in message


def test_long_names_are_no_notes():
    names = ["Saint Vincent and the Grenadines", "Samoa", "Yemen, Rep.", "Zambia"]
    frame = exams(rows=30).reindex(range(34))
    frame.insert(
        0, "country", [f"Land{chr(97 + i % 26) * (1 + i // 26)}" for i in range(30)] + names
    )
    Path("t.csv").write_text(frame.to_csv(index=False) + "Source: a survey,,,,,\n")
    run("convert", "t.csv", "--out", "copy.csv")
    assert list(pd.read_csv("copy.csv").country.dropna()) == list(frame.country)


def test_a_folder_of_old_parts_is_refused():
    for seed, name in enumerate(["current/p1.csv", "archive_2023/first.csv"]):
        Path("parts", name).parent.mkdir(parents=True)
        exams(seed, rows=20).to_csv(Path("parts", name), index=False)
    assert "archive_2023/first.csv" in refusal("inspect", "parts")
    assert summary("inspect", "parts", "--all-files")["table"]["rows"] == 40


def test_fiscal_quarters_are_not_matched_with_their_text():
    frame = exams(rows=40).assign(
        quarter=list(pd.period_range("2019Q1", periods=4, freq="Q-MAR")) * 10
    )
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv", index=False)
    assert "fiscal" in refusal("mmd", "--train", "a.parquet", "--test", "a.csv")
    for own, other in ("a.parquet", "a.csv"), ("a.csv", "a.parquet"):
        pair = ("--train", own, "--test", own, "--target", "y", "--fail-on", "never")
        run("train", *pair, "--method", "baseline", "--steps", 2, "--out", "m.h5")
        assert "fiscal" in refusal("predict", "--model", "m.h5", "--data", other, "--out", "p.csv")
