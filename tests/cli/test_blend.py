"""The trees of train, their blend with the networks, and the rows that are held out."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

TABLES = ["--train", "train.csv", "--test", "test.csv", "--target", "y", "--out", "model.h5"]
TREES = ["--arch", "trees"]
QUICK = ["--steps", 200, "--hidden", "16,16", "--ensemble", 2]


def table(rows, seed):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    shop, rare = random.choice(list("pqrstu"), rows), random.random(rows) < 0.05
    y = 2.0 * (a > 0.3) + np.abs(b) * (shop < "s") + 2 * rare + 0.3 * noise
    return pd.DataFrame({"a": a, "b": b, "shop": shop, "rare": rare * 1, "y": y}).round(3)


def in_classes(rows, count):
    return rows.assign(y=np.digitize(rows.y, [1, 2.4][: count - 1])) if count else rows


def train(training, test, *flags, **options):
    training.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return summary("train", *TABLES, *flags, **options)


def predict(data="test.csv"):
    found = summary("predict", "--model", "model.h5", "--data", data, "--out", "p.csv")
    return pd.read_csv("p.csv"), found


def error():
    metrics = predict()[1]["metrics"]
    return metrics.get("log_loss") or metrics["rmse"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_trees_match_those_of_scikit_learn(classes):
    training, test = in_classes(table(2000, 0), classes), in_classes(table(2000, 1), classes)
    trained = train(training, test, *TREES)
    assert trained["blend"]["networks"] == 0 and trained["settings"]["steps"] is None
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    x, new = (pd.get_dummies(rows.drop(columns="y")) for rows in (training, test))
    rival = kind(early_stopping=True, random_state=0).fit(x, training.y)
    if classes:
        assert error() < 1.03 * log_loss(test.y, rival.predict_proba(new))
    else:
        assert error() < 1.03 * np.sqrt(np.mean((rival.predict(new) - test.y) ** 2))


def test_trees_predict_from_the_file_as_documented():
    training, test = (in_classes(table(400, seed), 3)[["a", "b", "y"]] for seed in (0, 1))
    test = test.assign(b=test.b.mask(test.a > 1))
    train(training, test, *TREES)
    scaled = ((test - training.mean()) / training.std(ddof=0))[["a", "b"]].to_numpy("f4")
    with h5py.File("model.h5") as file:
        stored = {name: file[name][()] for name in file}
    bins = [
        np.where(np.isnan(scaled[:, c]), count + 1, np.searchsorted(edges, scaled[:, c]))
        for (c, _, count), edges in zip(stored["bin_columns"], stored["bin_edges"], strict=True)
    ]
    takes = np.unpackbits(stored["leaf_bins"], axis=1, bitorder="little").astype(bool)
    sums = np.zeros((len(test), 3))
    for number, root in enumerate(np.flatnonzero(stored["leaf_splits"][:, 0] < 0)):
        leaves = np.zeros(len(test), int)
        for leaf in range(1, -stored["leaf_splits"][root, 0]):
            parent, column = stored["leaf_splits"][root + leaf]
            leaves[(leaves == parent) & takes[root + leaf, bins[column]]] = leaf
        sums[:, number % 3] += stored["leaf_values"][root + leaves, 0]
    members = json.loads(stored["description"])["tree_members"]
    expected = softmax(stored["tree_starts"] + sums / members, axis=1)
    assert members > 1
    np.testing.assert_allclose(predict()[0].filter(like="p_"), expected, atol=1e-5)


@pytest.mark.parametrize("classes", [0, 3])
def test_any_ranks_and_a_stop_among_the_trees_give_the_same_bits(classes):
    training, test = in_classes(table(500, 0), classes), in_classes(table(300, 1), classes)
    alone = train(training, test.assign(b=test.b.mask(test.a > 0)), *TREES)
    expected = predict()[0]
    rounds = alone["blend"]["trees"] // max(classes, 1)
    for step, ranks in ((9, 2), (rounds * 3 // 4, 3)):
        stop_at_step(step, "train", *TABLES, *TREES, "--checkpoint", "state.h5")
        resumed = summary("train", *TABLES, *TREES, "--checkpoint", "state.h5", ranks=ranks)
        assert resumed["resumed"] and resumed["expected_error"] == alone["expected_error"]
        assert predict()[0].equals(expected)


def test_masked_trees_beat_plain_ones_where_cells_go_missing():
    def rows(seed):
        made = table(1500, seed)
        return made.assign(c=made.a + np.random.default_rng(seed + 5).normal(0, 0.2, 1500))

    test = rows(1).assign(a=lambda made: made.a.mask(made.b > 0))
    train(rows(0), test, *TREES, "--method", "baseline")
    plain = error()
    for flags in ([], ["--masker", "learned", "--masker-steps", 100]):
        assert train(rows(0), test, *TREES, *flags)["method"] == "mask"
        assert error() < 0.8 * plain


def test_the_blend_follows_the_better_part():
    training, test = table(2000, 0), table(1000, 1)
    steps = [rows.assign(y=np.floor(3 * rows.a) % 2 + rows.b / 50) for rows in (training, test)]
    lines = [rows.assign(y=rows.a + rows.b + rows.y / 50) for rows in (training, test)]
    assert train(*steps, *QUICK)["blend"]["network_share"] < 0.15
    assert train(*lines, *QUICK)["blend"]["network_share"] > 0.7


def test_far_beyond_the_range_the_trees_decide():
    training = table(1000, 0).assign(y=lambda rows: 3 * rows.a + rows.b)
    test = training.head(100).assign(a=training.a.max() + np.linspace(3, 30, 100))
    train(training, test, *TREES)
    of_trees = predict()[0].prediction
    assert train(training, test, *QUICK)["blend"]["network_share"] > 0.5
    np.testing.assert_allclose(predict()[0].prediction, of_trees)


def test_trees_find_the_columns_that_matter_in_a_very_wide_table():
    rows = pd.DataFrame(np.random.default_rng(0).integers(4, size=(700, 600))).add_prefix("x")
    rows["y"] = rows.x590 + 0.5 * rows.x560
    train(rows[:500], rows[500:], *TREES, "--task", "regression")
    assert error() < 0.2 * rows.y.std()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    x = random.normal(size=(66_000, 2)).astype("f4")
    noise = random.normal(size=len(x))
    arrays = {
        "x": x,
        "new": x[:500],
        "step": (x[:, 0] > 0) + noise / 100,
        "line": x.sum(1) + noise / 2,
    }
    for name, array in arrays.items():
        np.save(folder / name, array)
    words = ["train", "--train", folder / "x.npy", "--test", folder / "new.npy", "--hidden", "8"]
    return lambda target: [*words, "--target", folder / f"{target}.npy", "--out", "model.h5"]


def test_a_large_table_gets_one_network_that_stops_when_it_does_not_help(large):
    trained = summary(*large("step"), ranks=2)
    assert trained["blend"]["networks"] == 1 and trained["blend"]["network_share"] < 0.1
    assert trained["history"]["task"]["step"][-1] < trained["settings"]["steps"] / 5


def test_a_stop_in_a_later_round_changes_nothing(large):
    command = [*large("line"), "--arch", "mlp"]
    alone = summary(*command)
    first_round = alone["settings"]["steps"] // 7
    assert alone["steps_kept"] >= 3 * first_round
    for step in (first_round, first_round + 30):
        stop_at_step(step, *command, "--checkpoint", "state.h5")
        other = summary(*command, "--checkpoint", shutil.copy("state.h5", "copy.h5"), ranks=3)
        assert other["validation"]["rmse"] == pytest.approx(alone["validation"]["rmse"], rel=0.01)
        assert summary(*command, "--checkpoint", "state.h5")["validation"] == alone["validation"]


def by_group(seed, first):
    """Rows of one group share a shock, and a column that gives the group away."""
    random = np.random.default_rng(seed)
    group, x = random.integers(60, size=3000), random.normal(size=3000)
    mark, shock = random.normal(size=(2, 60))
    rows = pd.DataFrame({"mark": mark[group], "x": x, "y": x + shock[group]})
    return rows, group + first


@pytest.mark.parametrize("kind", ["named", "days", "stations"])
def test_groups_that_the_test_rows_lack_are_held_out_whole(kind):
    tables = []
    for rows, group in (by_group(0, 0), by_group(1, 60)):
        days = pd.to_datetime(group + 19000, unit="D")
        words = ["".join(chr(97 + int(digit)) for digit in str(g)) for g in group]
        tables.append(rows.assign(g={"named": group, "days": days, "stations": words}[kind]))
    trained = train(*tables, *TREES, *["--cluster", "g"] * (kind == "named"), ranks=2)
    assert trained["held_out_by"] == "g"
    honest = error()
    assert trained["expected_error"]["forecast"] == pytest.approx(honest, rel=0.3)
    assert "Left out" not in [check["name"] for check in trained["verdict"]["checks"]]
    assert (
        train(*tables, *TREES, "--drop", "g", "--cluster", "none")["validation"]["rmse"]
        < honest / 2
    )


def test_repeated_rows_do_not_leak_into_the_held_out_ones():
    trained = train(pd.concat([table(300, 0)] * 5), table(1000, 1), *TREES)
    assert trained["validation"]["rmse"] == pytest.approx(error(), rel=0.25)


def test_two_clusters_leave_one_to_learn_from():
    rows = table(400, 0).assign(site=np.repeat(["north", "south"], [390, 10]))
    trained = train(rows, table(100, 1), *TREES, "--cluster", "site")
    assert trained["validation"]["rows"] == 10 and error() < 0.6


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--arch trees --steps 5", "--steps has no effect with --arch trees"),
        ("--arch blend --method repr", "no hidden layer"),
        ("--arch trees --task classification", "trees take at most 256"),
        ("--cluster absent", "absent"),
    ],
)
def test_what_trees_cannot_do_is_refused(flags, words):
    table(500, 0).to_csv("train.csv", index=False)
    shutil.copy("train.csv", "test.csv")
    assert words in refusal("train", *TABLES, *flags.split(), ranks=2)
    assert not Path("model.h5").exists()


def test_a_dry_run_says_when_more_ranks_would_not_help():
    planned = train(table(500, 0), table(100, 1), "--arch", "mlp", "--dry-run")
    assert planned["estimate"]["useful_ranks"] == 8
    said = [run("train", *TABLES, "--arch", "mlp", "--dry-run", "--for-ranks", n) for n in (4, 64)]
    assert ["More than 8 ranks would not help" in text.stdout for text in said] == [False, True]


def test_predict_says_when_rows_are_unlike_those_that_the_model_saw():
    training = table(1000, 0).assign(a=np.linspace(-2, 2, 1000))
    new = table(200, 1).assign(a=np.linspace(-2, 2, 200), b=0.5)
    train(training, new, *TREES, "--keep", "a,b")
    found = predict()[1]
    assert found["warnings"] == [] and found["outside"] == {"rows": 0, "columns": {}}
    new.assign(a=np.where(new.index < 50, 2.5, 0)).to_csv("new.csv", index=False)
    found = predict("new.csv")[1]
    assert found["outside"] == {"rows": 50, "columns": {"a": 50}}
    assert "'a' lies outside its training range in 25%" in found["warnings"][0]
    new.assign(a=new.a.mask(new.index < 80)).to_csv("new.csv", index=False)
    assert "'a' is missing in 40% of the rows" in predict("new.csv")[1]["warnings"][0]
