"""One value that is written in two ways."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from messy import PAIR, clean_pair, weigh, write


@pytest.fixture
def pair():
    random = np.random.default_rng(7)
    train, test = clean_pair(random, 600)
    for table in (train, test):
        table["zip"] = random.choice(["00501", "01067", "90210"], 600)
        table["street"] = random.choice(["Straße", "main_road"], 600)
        table["flag"] = random.integers(0, 2, 600)
        table["smokes"] = random.choice(["No", "Yes"], 600)
    return train, test


def respell(table):
    return table.assign(
        town=table.town.str.upper().str.normalize("NFD"),
        member=table.member.map({True: "t", False: "f"}),
        zip=table.zip.astype(float),
        street=table.street.map({"Straße": "STRASSE", "main_road": "Main Road"}),
        flag=table.flag.map({1: "Y", 0: "N"}),
        smokes=table.smokes.map({"Yes": "y", "No": "n"}),
    )


def test_respelled_levels_give_the_same_weights(pair):
    train, test = pair
    clean, _ = weigh(train, test, "--categorical", "zip")
    weights, result = weigh(train, respell(test), "--categorical", "zip", ranks=2)
    np.testing.assert_array_equal(weights, clean)
    assert result["verdict"]["grade"] == "good" and result["inputs"]["test_only_levels"] == []
    train.loc[::7, "town"] = train.town.str.lower()
    np.testing.assert_array_equal(weigh(train, test, "--categorical", "zip")[0], clean)


def test_a_model_reads_respelled_rows_and_counts_what_it_cannot(pair):
    train, test = pair
    write(train, test)
    run("train", *PAIR, "--target", "y", "--categorical", "zip", "--out", "m.h5", "--epochs", 2)
    new = respell(test)
    new.loc[:2, "town"] = "Oslo"
    new.to_csv("new.csv", index=False)
    run("predict", "--model", "m.h5", "--data", "b.csv", "--out", "clean.csv")
    result = summary("predict", "--model", "m.h5", "--data", "new.csv", "--out", "p.csv", ranks=2)
    clean, found = (pd.read_csv(name).prediction for name in ("clean.csv", "p.csv"))
    np.testing.assert_allclose(found[3:], clean[3:], rtol=1e-5)
    assert result["unknown_cells"] == {"town": 3} and "'Oslo', in 3 cells" in result["warnings"][0]


def test_levels_that_may_differ_stay_apart(pair):
    train, test = pair
    random = np.random.default_rng(0)
    for table, share in ((train, 0.5), (test, 0.8)):
        table["word"] = np.where(random.random(600) < share, "Polish", "polish")
        table["unit"] = random.choice(["mA", "MA"], 600)
    weights, result = weigh(train, test)
    assert np.average(train.word == "Polish", weights=weights) == pytest.approx(0.8, abs=0.05)
    assert result["warnings"] == []
    _, result = weigh(train, test.assign(unit=random.choice(["mA", "V"], 600)), "--drop", "word")
    assert "'unit' has the levels" in result["warnings"][0]


def test_numbers_that_are_not_flags_do_not_pair_with_yes_and_no(pair):
    train, test = pair
    write(train.assign(flag=train.flag + 1), respell(test))
    assert "'flag' says yes and no" in refusal("kmm", *PAIR, "--target", "y", ranks=2)


def test_classes_and_outcomes_have_one_spelling(pair):
    train, test = pair
    words = np.where(train.y > 10, "True", "False").astype(object)
    words[::5] = [word.upper() for word in words[::5]]
    _, result = weigh(train.assign(y=words), test, "--categorical", "y")
    assert result["estimates"][0]["unweighted"] == pytest.approx(np.mean(train.y > 10))
    run("train", *PAIR, "--target", "y", "--out", "m.h5", "--epochs", 10)
    accuracies = set()
    for yes, no in (("True", "False"), ("true", "false"), ("t", "f"), (1, 0)):
        test.assign(y=np.where(test.y > 10, yes, no)).to_csv("new.csv", index=False)
        scored = summary("predict", "--model", "m.h5", "--data", "new.csv", "--out", "p.csv")
        accuracies.add(scored["metrics"]["accuracy"])
    assert list(pd.read_csv("p.csv")) == ["prediction", "p_False", "p_True"]
    assert len(accuracies) == 1 and accuracies.pop() > 0.7


def test_margins_and_treatments_take_any_spelling(pair):
    train, _ = pair
    train.loc[::9, "smokes"] = train.smokes.str.upper()
    train.to_csv("a.csv", index=False)
    lines = [("zip", "501", 0.5), ("town", "MALMO", 0.6), ("member", "Y", 0.3)]
    pd.DataFrame(lines, columns=["column", "level", "value"]).to_csv("m.csv", index=False)
    run("kmm", "--train", "a.csv", "--margins", "m.csv", "--out", "w.csv")
    levels = np.c_[train.zip == "00501", train.town == "Malmö", train.member]
    shares = np.average(levels, 0, pd.read_csv("w.csv").weight)
    assert shares == pytest.approx([0.5, 0.6, 0.3], abs=1e-5)
    [effect] = summary("kmm", "--data", "a.csv", "--treatment", "smokes", "--outcome", "y")[
        "estimates"
    ]
    assert effect["treated"] == pytest.approx(train.y[train.smokes.str.lower() == "yes"].mean())


@pytest.mark.parametrize(
    ("levels", "flags"),
    [
        (["AABB", "AaBb", "aabb"], []),
        (["N", "T", "Y"], []),
        (["BASS", "bass", "cod"], ["--keep", "y"]),
    ],
)
def test_an_outcome_keeps_levels_that_only_look_alike(pair, levels, flags):
    train, test = pair
    _, result = weigh(train.assign(y=levels * 200), test, *flags)
    assert [estimate["level"] for estimate in result["estimates"]] == levels
