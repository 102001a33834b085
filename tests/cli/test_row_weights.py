import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from scipy.spatial.distance import cdist

PAIR = ["--train", "train.csv", "--test", "test.csv"]
REPEATED = ["--train", "train_repeated.csv", "--test", "test_repeated.csv"]
BOTH = ["--train-weights", "w", "--test-weights", "w"]
COUNTS = ["--train-counts", "w", "--test-counts", "w"]


def table(random, rows, shift):
    frame = pd.DataFrame(random.normal(shift, 1, (rows, 3)), columns=["a", "b", "c"])
    frame["kind"] = random.choice(["x", "y", "z"], rows)
    frame["flag"] = random.integers(0, 2, rows)
    frame.loc[random.random(rows) < 0.1, "c"] = np.nan
    return frame


def write_counted(rows=(240, 170)):
    """Counts from 0 to 5 that follow a column, and the same tables with their rows repeated."""
    random = np.random.default_rng(rows[0])
    counts = []
    for name, size, shift in zip(("train", "test"), rows, (0, 0.4), strict=True):
        frame = table(random, size, shift)
        counts.append(random.integers(0, 3, size) + 3 * (frame.a > 0.5).to_numpy())
        frame.loc[counts[-1].argmin(), ["b", "flag"]] = 500
        frame.assign(w=counts[-1]).to_csv(f"{name}.csv", index=False)
        frame.loc[frame.index.repeat(counts[-1])].to_csv(f"{name}_repeated.csv", index=False)
    return counts[0]


def weights_of(*arguments, **options):
    run("kmm", *arguments, "--out", "weights.csv", **options)
    return pd.read_csv("weights.csv", float_precision="round_trip").weight.to_numpy()


@pytest.mark.parametrize(
    ("options", "rows", "tolerance"),
    [
        ("--method exact --sigma 2", (240, 170), 2e-3),
        ("--kernel gaussian --method exact --bound 1.6 --scale minmax", (240, 170), 2e-3),
        ("--method exact --sigma 2 --ridge 20", (3100, 300), 1e-2),
        ("--method exact --solver ipm --bound 2.5 --epsilon 0.1", (120, 90), 1e-4),
        ("--method exact --solver ipm --preset paper --ridge 0.1", (120, 90), 1e-3),
        ("--method landmark --landmarks 60 --bound 2", (240, 170), 2e-3),
    ],
)
def test_counts_give_the_weights_of_repeated_rows(options, rows, tolerance):
    counts = write_counted(rows)
    found = weights_of(*PAIR, *COUNTS, *options.split(), ranks=2)
    of_copies = weights_of(*REPEATED, *options.split())
    expected = np.bincount(np.arange(rows[0]).repeat(counts), of_copies, rows[0]) / counts.mean()
    assert np.all(found[counts == 0] == 0)
    assert found == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("options", [[], ["--landmarks", 40]])
def test_counts_give_the_mmd_of_repeated_rows(options):
    write_counted()
    found, expected = (
        summary("mmd", *PAIR, *COUNTS, *options, ranks=3),
        summary("mmd", *REPEATED, *options),
    )
    for key in ("sigma", "mmd2", "mmd2_unbiased"):
        assert found[key] == pytest.approx(expected[key], abs=2e-6)


def write_survey(rows=2500):
    """Both tables are N(0, 1). Their weights move a's mean to -0.3 and to 0.5."""
    random = np.random.default_rng(1)
    frames = [pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"]) for _ in range(2)]
    for name, frame, slope in zip(("train", "test"), frames, (-0.3, 0.5), strict=True):
        frame["w"] = 1000 * np.exp(slope * frame.a) * (random.random(rows) > 0.05)
        frame.to_csv(f"{name}.csv", index=False)
    return frames


def test_weighted_mmd_matches_float64():
    train, test = write_survey(300)
    rows = pd.concat([train, test])[["a", "b"]]
    kernel = np.exp(-cdist(rows, rows, "sqeuclidean") / 2)
    contrast = np.r_[train.w / train.w.sum(), -test.w / test.w.sum()]
    result = summary("mmd", *PAIR, *BOTH, "--scale", "none", "--sigma", 1)
    assert result["mmd2"] == pytest.approx(contrast @ kernel @ contrast, abs=1e-6)
    described = result["inputs"]["test"]["weights"]
    assert described["effective_rows"] == pytest.approx(test.w.sum() ** 2 / (test.w**2).sum())
    assert (described["column"], described["counted_rows"]) == ("w", None)


@pytest.mark.parametrize(
    "options",
    [
        "ens --shards 3",
        "ens-train --sample-size 400",
        "vfkmm --sample-size 400",
        "vfkmm --sample-size 400 --kernel gaussian",
        "evfkmm --sample-size 400 --shards 2",
        "evfkmm --sample-size 400 --shards 2 --kernel gaussian",
        "evfkmm --sample-size 400 --shards 2 --landmarks 200",
    ],
)
def test_every_method_reaches_the_weighted_test_table_on_any_ranks(options):
    train, test = write_survey()
    found = weights_of(*PAIR, *BOTH, "--method", *options.split())
    assert np.array_equal(found, weights_of(*PAIR, *BOTH, "--method", *options.split(), ranks=3))
    assert found.mean() == pytest.approx(1)
    assert np.all(found[train.w == 0] == 0)
    target = np.average(test.a, weights=test.w)
    assert np.average(train.a, weights=found) == pytest.approx(target, abs=0.06)


def test_a_file_of_weights_on_any_scale_is_the_same_as_a_column():
    train, test = write_survey(300)
    expected = weights_of(*PAIR, *BOTH, "--kernel", "gaussian")
    for name, frame in (("train", train), ("test", test)):
        (frame.w * 2.0**-900).to_csv(f"{name}_w.csv", index=False)
    files = ["--train-weights", "train_w.csv", "--test-weights", "test_w.csv", "--drop", "w"]
    assert weights_of(*PAIR, *files, "--kernel", "gaussian") == pytest.approx(expected, abs=5e-3)


def test_shards_and_samples_without_any_weight_are_passed_over():
    for name, frame in zip(("train", "test"), write_survey(200), strict=True):
        frame.assign(w=frame.w * (frame.index < 6)).to_csv(f"{name}.csv", index=False)
    for way in [("--compress", "on"), ("--kernel", "gaussian"), ("--kernel", "learned")]:
        options = ["--sample-size", 10, "--shards", 20, *way]
        found = weights_of(*PAIR, *BOTH, "--method", "evfkmm", *options)
        assert found[:6].sum() == pytest.approx(200)


def test_a_checkpoint_belongs_to_its_weights():
    train, _ = write_survey(300)
    command = ["kmm", *PAIR, *BOTH, "--sigma", 1, "--scale", "none", "--checkpoint", "c.h5"]
    stop_at_step(1, *command)
    train.assign(w=train.w * np.where(train.index == 7, 1.001, 1)).to_csv("train.csv", index=False)
    assert "belongs to another job" in refusal(*command)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({250: -1}, "test.csv, column 'w': the weight in row 251 is negative"),
        ({250: np.nan}, "test.csv, column 'w': the weight in row 251 is missing"),
        (dict.fromkeys(range(300), 0), "test.csv, column 'w': every weight is 0"),
        ({250: np.inf}, "column 'w'"),
        ({250: "heavy"}, "column 'w'"),
    ],
)
def test_bad_weights_get_one_message(cells, message):
    _, test = write_survey(300)
    test["w"] = [cells.get(row, weight) for row, weight in enumerate(test.w)]
    test.to_csv("test.csv", index=False)
    assert message in refusal("kmm", *PAIR, *BOTH, ranks=2)


def test_mistakes_with_the_flags_are_named():
    train, test = write_survey(50)
    train.drop(columns="w").to_csv("train.csv", index=False)
    test.w.head(20).to_csv("short.csv", index=False)
    assert "--test-weights" in refusal("kmm", *PAIR)
    assert "--train-weights" in refusal("kmm", *PAIR, "--train-weights", "w")
    assert "the test table has 50 rows" in refusal("mmd", *PAIR, "--test-weights", "short.csv")
    message = refusal("mmd", *PAIR, "--test-weights", "w", "--permutations", 99)
    assert "--test-weights cannot go with --permutations" in message
