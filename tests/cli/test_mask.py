"""mask, as a user runs it."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary

TABLES = ["--train", "train.csv", "--test", "test.csv", "--target", "y", "--id", "id"]
ROWS = 1000


def table(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(ROWS, 4)), columns=["a", "b", "c", "y"])
    frame["sector"] = random.choice(["farm", "mine, open", "shop"], ROWS)
    return frame.assign(id=[f"{i:05}" for i in range(ROWS)])


def read(path):
    return pd.read_csv(path, dtype={"id": str}, float_precision="round_trip")


@pytest.fixture
def tables():
    """In the test table, farms lack both a and b."""
    train, test = table(0), table(1)
    test.loc[test["sector"] == "farm", ["a", "b"]] = np.nan
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train, test


def mask(*flags, **options):
    found = summary("mask", *TABLES, "--out", "masked.csv", *flags, **options)
    return read("masked.csv"), {rate["column"]: rate for rate in found["missing_rates"]}


def hidden_in_farms_and_elsewhere(masked):
    is_farm = masked["sector"] == "farm"
    return masked["a"][is_farm].isna().mean(), masked["a"][~is_farm].isna().mean()


def test_copies_keep_the_tables_own_values(tables):
    train, test = tables
    masked, rates = mask("--copies", 3, "--keep-original", "--masker", "random", ranks=3)
    assert list(masked) == [*train, "source_row"]
    assert list(masked["source_row"]) == list(range(ROWS)) * 4
    pd.testing.assert_frame_equal(masked[:ROWS][list(train)], train)
    sources = train.iloc[masked["source_row"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(masked[list(train)].fillna(sources[["a", "b"]]), sources)
    is_hidden = masked["a"].isna().to_numpy().reshape(4, ROWS)[1:]
    assert (is_hidden[0] != is_hidden[1]).any()
    expected = {"column": "a", "train": 0, "test": test["a"].isna().mean()}
    assert rates["a"] == pytest.approx(expected | {"masked": is_hidden.mean()})
    assert rates["a"]["masked"] == pytest.approx(rates["a"]["test"], abs=0.03)


def test_the_learned_masker_finds_which_rows_lose_cells(tables):
    farms, others = hidden_in_farms_and_elsewhere(mask("--steps", 400)[0])
    assert farms > 0.9
    assert others < 0.1


def test_a_column_that_only_the_test_table_fills_does_not_distract_the_masker(tables):
    train, test = tables
    train.assign(age=np.where(train.index % 20, np.nan, train["c"])).to_csv(
        "train.csv", index=False
    )
    test.assign(age=500 + 100 * test["c"]).to_csv("test.csv", index=False)
    farms, others = hidden_in_farms_and_elsewhere(mask("--steps", 400)[0])
    assert farms > 0.9
    assert others < 0.1


def related(seed):
    """Larger, with a and b two readings of one quantity."""
    random = np.random.default_rng(seed)
    z, c, d, y = random.normal(size=(4, 4 * ROWS))
    a, b = z + random.normal(0, 0.5, (2, 4 * ROWS))
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": y, "id": range(4 * ROWS)}).round(3)


def masks_for(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    masked, _ = mask("--copies", 2)
    return train.iloc[masked["source_row"]].reset_index(drop=True), masked.isna()


def test_the_default_masks_keep_blocks_and_find_their_rows(tables):
    masked, _ = mask()
    assert (masked["a"].isna() == masked["b"].isna()).all()
    assert hidden_in_farms_and_elsewhere(masked) == (1, 0)


@pytest.mark.parametrize("driver", ["c", "a", "d"])
def test_the_default_masks_follow_a_value_that_is_seen_or_lost(driver):
    """The block of a and d is lost with a known chance, and the driver may be in it."""
    test = related(1)
    test.loc[np.random.default_rng(2).logistic(size=len(test)) < 3 * test[driver], ["a", "d"]] = (
        None
    )
    rows, is_hidden = masks_for(related(0), test)
    assert (is_hidden["a"] == is_hidden["d"]).mean() > 0.995
    chances = 1 / (1 + np.exp(-3 * rows[driver]))
    fifths = pd.qcut(rows[driver], 5, labels=False)
    np.testing.assert_allclose(
        is_hidden["a"].groupby(fifths).mean(), chances.groupby(fifths).mean(), atol=0.08
    )


def test_other_kinds_of_row_are_not_taken_for_holes_that_depend_on_values():
    test = related(1)
    random = np.random.default_rng(2)
    test = test[random.logistic(size=len(test)) < test["a"]]
    rows, is_hidden = masks_for(related(0), test.assign(a=test["a"].mask(test.index % 2 == 0)))
    assert list(is_hidden["a"].groupby(rows["a"] > 0).mean()) == pytest.approx([0.5] * 2, abs=0.05)


def test_the_default_masks_add_only_the_holes_that_training_lacks():
    train, test = related(0), related(1)
    train["c"] = train["c"].mask(train.index % 5 < 2)
    _, is_missing = masks_for(train, test.assign(c=test["c"].mask(test.index % 5 < 3)))
    assert is_missing["c"].mean() == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("members", [1, 3])
def test_training_under_the_trees_of_an_earlier_release_is_done_again(tables, members):
    command = ["train", *TABLES, "--masker", "pattern", "--steps", 40, "--hidden", 8]
    command += ["--arch", "mlp", "--ensemble", members]
    command += ["--out", "model.h5", "--checkpoint", "state.h5"]
    unbroken = summary(*command)
    stop_at_step(2, *command)
    with h5py.File("state.h5", "r+") as file:
        listed = json.loads(file["arrays"][()])
        del file["arrays"]
        file["arrays"] = json.dumps({name: listed[name] | {"version": 1} for name in listed})
    result = summary(*command)
    assert any("is done again" in note for note in result["warnings"])
    assert result["validation"] == unbroken["validation"]


def test_sampled_masks_keep_patterns_and_groups(tables):
    masked, _ = mask("--masker", "sampled")
    assert (masked["a"].isna() == masked["b"].isna()).all()
    assert hidden_in_farms_and_elsewhere(masked) == pytest.approx((1 / 3, 1 / 3), abs=0.06)
    grouped, _ = mask("--masker", "sampled", "--group-by", "sector", ranks=2)
    assert hidden_in_farms_and_elsewhere(grouped) == (1, 0)


def test_a_group_that_the_test_table_lacks_takes_any_donor(tables):
    tables[1].query("sector != 'shop'").to_csv("test.csv", index=False)
    masked, _ = mask("--masker", "sampled", "--group-by", "sector")
    assert masked.query("sector == 'shop'")["a"].isna().mean() == pytest.approx(0.5, abs=0.08)


def test_unseen_levels_are_masked_as_missing(tables):
    tables[1].replace("shop", "bank").to_csv("test.csv", index=False)
    masked, rates = mask("--masker", "random")
    assert masked["sector"].isna().mean() == pytest.approx(rates["sector"]["test"], abs=0.02)
    assert rates["sector"]["test"] > 0.25


@pytest.mark.parametrize("flags", [["random"], ["pattern"], ["sampled", "--group-by", "sector"]])
def test_the_rank_count_changes_no_byte(tables, flags):
    tables[1].mask(np.random.default_rng(2).random(tables[1].shape) < 0.2).to_csv(
        "test.csv", index=False
    )
    mask("--copies", 2, "--masker", *flags)
    alone = Path("masked.csv").read_bytes()
    mask("--copies", 2, "--masker", *flags, ranks=3)
    assert Path("masked.csv").read_bytes() == alone


def test_nothing_to_mask_is_said(tables):
    table(1).to_csv("test.csv", index=False)
    assert "nothing is masked" in run("mask", *TABLES, "--out", "masked.csv").stderr
    assert read("masked.csv").notna().all(axis=None)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--group-by", "sector"], "--masker sampled"),
        (["--masker", "sampled", "--group-by", "c"], "--categorical c"),
        (["--masker", "sampled", "--group-by", "secter"], "sector"),
        (["--masker", "sampled", "--group-by", "y"], "not among the features"),
        (["--masker", "random", "--steps", 5], "--steps has no effect"),
    ],
)
def test_bad_options_are_refused(tables, flags, words):
    assert words in refusal("mask", *TABLES, "--out", "masked.csv", *flags)
    assert not Path("masked.csv").exists()


@pytest.mark.parametrize(("steps", "words"), [(1, "at step 1;"), (5, "at step 2;")])
def test_a_masker_that_diverges_writes_nothing(tables, steps, words):
    flags = ["--steps", steps, "--masker-learning-rate", 1e30]
    assert words in refusal("mask", *TABLES, "--out", "masked.csv", *flags, code=1, ranks=2)
    assert not Path("masked.csv").exists()


def test_sampled_masks_of_a_wide_table_take_few_messages():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(2, 99, size=(4000, 70))).add_prefix("x")
    frame.assign(y=1.5, id=range(4000)).to_csv("train.csv", index=False)
    patterns = random.random((3, 70)) < 0.5
    frame[:30].mask(np.tile(patterns, (10, 1))).assign(id=range(30)).to_csv("test.csv", index=False)
    flags = ["--out", "masked.csv", "--copies", 1]
    unaided, sampled = (
        summary("mask", *TABLES, *flags, "--masker", kind, ranks=2)["phases"]["write"]
        for kind in ("random", "sampled")
    )
    hidden = read("masked.csv")[frame.columns].isna().to_numpy()
    assert set(map(tuple, hidden)) == set(map(tuple, patterns))
    assert sampled["messages"] - unaided["messages"] <= 10
