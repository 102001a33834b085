"""What kmm computes, against cvxopt, NumPy and other rank counts."""

import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import run, summary
from weights import (
    GAUSSIAN,
    TABLES,
    gaussian,
    gram_and_kappa,
    objective,
    read_weights,
    shifted_tables,
    solve_with_cvxopt,
    standardise,
    weigh,
)


@pytest.mark.parametrize(
    "bound, duplicates, sigma", [(1000, False, "median"), (3, False, "1"), (3, True, "1,2,5")]
)
def test_the_papers_problem_has_cvxopts_objective(bound, duplicates, sigma):
    train, test = shifted_tables()
    if duplicates:
        train[100:] = train[np.arange(200) % 40]
    flags = ("--method", "exact", "--preset", "paper", "--bound", bound, "--sigma", sigma)
    weights, result = weigh(train, test, *flags, ranks=2)
    gram, kappa = gram_and_kappa(*standardise(train, test), result["sigma"])
    epsilon = 1 - 1 / np.sqrt(300)
    best = solve_with_cvxopt(gram, kappa, bound, epsilon, reltol=1e-9)
    assert weights.min() >= 0 and weights.max() <= bound
    assert abs(weights.mean() - 1) <= epsilon
    assert (weights.max() == bound) == (bound == 3)
    assert objective(gram, kappa, weights) == pytest.approx(objective(gram, kappa, best), rel=1e-6)


def test_gaussian_weights_and_their_summary_match_float64():
    train, test = shifted_tables()
    weights, result = weigh(train, test, *GAUSSIAN)
    x, y = standardise(train, test)
    gram, kappa = gram_and_kappa(x, y, result["sigma"])
    assert weights == pytest.approx(
        solve_with_cvxopt(gram, kappa, 1000, 0, 1, reltol=1e-11), abs=0.01
    )
    assert weights.mean() == pytest.approx(1, abs=1e-12)

    def mmd2(beta):
        return 2 * objective(gram, kappa, beta) / 300**2 + gaussian(y, y, result["sigma"]).mean()

    assert (result["method"], result["n_train"], result["n_test"]) == ("exact", 300, 400)
    assert result["converged"] and result["seconds"] > 0 and result["warnings"] == []
    assert result["mmd2_before"] == pytest.approx(mmd2(np.ones(300)), abs=1e-6)
    assert result["mmd2_after"] == pytest.approx(mmd2(weights), abs=1e-6)
    assert result["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert result["weights"]["share_at_zero"] == (weights <= 1e-6).mean()
    pooled = np.vstack([x, y])
    distances = ((pooled[:, None] - pooled) ** 2).sum(2)
    assert 2 * result["sigma"][0] ** 2 == pytest.approx(np.median(distances), rel=0.05)


def test_mmd_of_a_large_table_is_estimated_on_a_stated_sample():
    train, test = shifted_tables(6000, 7000)
    _, result = weigh(train, test, *GAUSSIAN, "--method", "evfkmm")
    whole = summary("mmd", *TABLES, "--weights", "weights.h5")["mmd2"]
    assert result["mmd2_rows"] == {"train": 5000, "test": 5000}
    assert result["mmd2_after"] == pytest.approx(whole, abs=5e-4)
    assert result["mmd2_before"] == pytest.approx(summary("mmd", *TABLES)["mmd2"], rel=0.1)


@pytest.mark.parametrize("method", ["exact", "ens", "ens-train", "vfkmm", "evfkmm", "landmark"])
def test_every_method_finds_the_true_weights_of_sorted_tables(method):
    train, test = shifted_tables(4000, 8000, width=2)
    train, test = train[train[:, 0].argsort()], test[test[:, 0].argsort()]
    weights, result = weigh(train, test, *GAUSSIAN, "--method", method)
    truth = np.exp(0.5 * train.sum(1) - 0.25)
    assert ((weights - truth) ** 2).mean() < 0.25 * ((1 - truth) ** 2).mean()
    assert result["settings"]["shards"] == (4 if method in ("ens", "evfkmm") else None)


@pytest.mark.parametrize(
    "flags", [("vfkmm",), ("evfkmm", "--shards", 9), ("evfkmm", "--landmarks", 64, "--samples", 97)]
)
def test_sampled_weights_have_the_same_bits_on_any_rank_count(flags):
    tables = shifted_tables(901, 9001)
    flags = (*GAUSSIAN, "--sample-size", 200, "--method", *flags)
    alone, _ = weigh(*tables, *flags)
    for ranks in (2, 7):
        assert weigh(*tables, *flags, ranks=ranks)[0].tobytes() == alone.tobytes()
    assert weigh(*tables, *flags, "--seed", 1)[0].tobytes() != alone.tobytes()


def test_all_ranks_solve_when_there_are_fewer_samples_than_ranks():
    flags = (*GAUSSIAN, "--method", "evfkmm", "--samples", 1, "--shards", 4)
    _, result = weigh(*shifted_tables(), *flags, ranks=7)
    assert result["solves"]["count"] == 8
    assert result["solves"]["busy_ranks"] == 7


def test_lower_instruction_sets_agree():
    tables = shifted_tables()
    best, _ = weigh(*tables)
    for isa in ("avx2", "portable"):
        assert weigh(*tables, env={"MMD_DIST_ISA": isa})[0] == pytest.approx(best, abs=0.01)
    assert "portable" in run("--version", env={"MMD_DIST_ISA": "portable"}).stdout


def test_the_preset_yields_to_other_options():
    flags = ("--preset", "paper", "--method", "evfkmm", "--sample-size", 100)
    settings = weigh(*shifted_tables(), *flags)[1]["settings"]
    assert (settings["ridge"], settings["shards"]) == (0, 4)
    assert settings["epsilon"] == pytest.approx(0.9)
    assert settings["samples"] == np.ceil(np.log(0.01) / (100 * np.log(1 - 1 / 300)))
    settings = weigh(*shifted_tables(), *flags, "--ridge", 2, "--shards", 3)[1]["settings"]
    assert (settings["ridge"], settings["shards"]) == (2, 3)


def test_auto_samples_above_20000_rows_under_the_gaussian_kernel():
    tables = shifted_tables(20001, 100, width=1)
    assert weigh(*tables, *GAUSSIAN)[1]["method"] == "evfkmm"
    assert weigh(*tables)[1]["method"] == "exact"


@pytest.mark.unsanitized("freed memory stays with the process")
def test_memory_on_a_rank_falls_with_the_ranks():
    run(
        "generate",
        "gaussian",
        "--out",
        ".",
        "--train-rows",
        100,
        "--test-rows",
        400000,
        "--width",
        100,
    )
    one, four = (summary("kmm", *TABLES, ranks=n)["peak_bytes_per_rank"] for n in (1, 4))
    assert one - four > 0.6 * 400000 * 100 * 4


def test_csv_and_hdf5_hold_the_same_weights_and_their_origin():
    train, test = shifted_tables()
    expected, _ = weigh(train, test)
    with h5py.File("weights.h5") as file:
        assert file["weights"].dtype == np.float64
        assert (file.attrs["format_version"], file.attrs["kernel"]) == (1, "learned")
        assert file.attrs["command_line"].startswith("mmd_dist kmm --train train.h5")
    subprocess.run(["h5dump", "weights.h5"], check=True, capture_output=True)

    ids = [f"{i:04}" for i in range(300)]
    pd.DataFrame(train, columns=list("abcd")).assign(key=ids, y=1).to_csv("a.csv", index=False)
    pd.DataFrame(test, columns=list("abcd"))[list("dcba")].to_csv("b.csv", index=False)
    flags = ("--train", "a.csv", "--test", "b.csv", "--id", "key", "--target", "y")
    text = run("kmm", *flags, "--out", "weights.csv", ranks=3).stdout
    written = pd.read_csv("weights.csv", dtype={"key": str}, float_precision="round_trip")
    assert (written["weight"] == expected).all() and list(written["key"]) == ids
    for words in ("Effective rows", "at the bound", "\n  MMD² ", "kernel means"):
        assert text.count(words) == 1


def test_a_landmark_model_weighs_new_rows_on_the_same_scale():
    train, test = shifted_tables(3000, 3000, width=2)
    weights, result = weigh(
        train, test, "--method", "landmark", "--save-model", "model.h5", ranks=2
    )
    assert result["landmarks"]["test_coverage"] > 0.99
    run("predict", "--model", "model.h5", "--data", "train.h5", "--out", "again.h5", ranks=3)
    assert read_weights("again.h5") == pytest.approx(weights, abs=1e-4)

    new = shifted_tables(2000, 1, width=2, seed=5)[0]
    pd.DataFrame(new).to_csv("new.csv", index=False, header=False)
    run("predict", "--model", "model.h5", "--data", "new.csv", "--out", "new_weights.csv")
    predicted = pd.read_csv("new_weights.csv")["weight"]
    truth = np.exp(0.5 * new.sum(1) - 0.25)
    assert predicted.mean() == pytest.approx(truth.mean(), abs=0.06)
    assert np.corrcoef(predicted, truth)[0, 1] > 0.9


def test_many_landmarks_are_factored_over_the_ranks():
    tables = shifted_tables(1500, 1500, width=12)
    flags = ("--method", "landmark", "--landmarks", 1100)
    together, result = weigh(*tables, *flags, ranks=3)
    assert result["landmarks"]["count"] == 1100
    assert together == pytest.approx(weigh(*tables, *flags)[0], abs=1e-3)


@pytest.mark.parametrize("ranks", [1, 2, 4, 6, 7])
def test_the_interior_point_solver_agrees_with_cvxopt_and_the_iterative_one(ranks):
    train, test = shifted_tables(seed=ranks)
    train[200:] = train[:100]
    for ridge, epsilon in [(1, 0), (0, 0.2)]:
        flags = ("--ridge", ridge, "--epsilon", epsilon, "--bound", 4)
        weights, result = weigh(train, test, *flags, "--solver", "ipm", ranks=ranks)
        iterative, _ = weigh(train, test, *flags)
        gram, kappa = gram_and_kappa(*standardise(train, test), result["sigma"])
        best = solve_with_cvxopt(gram, kappa, 4, epsilon, ridge, reltol=1e-11)
        assert result["settings"]["solver"] == "ipm"
        for other, accuracy in [(best, 1e-9), (iterative, 1e-6)]:
            expected = objective(gram, kappa, other, ridge)
            assert objective(gram, kappa, weights, ridge) == pytest.approx(expected, rel=accuracy)
        if ridge > 0:
            assert weights == pytest.approx(best, abs=1e-3)


def test_wide_tables_get_larger_samples():
    run("generate", "gaussian", "--out", ".", "--width", 400, "--test-rows", 100)
    settings = summary("kmm", *TABLES, *GAUSSIAN, "--method", "evfkmm", "--dry-run")["settings"]
    assert (settings["sample_size"], settings["ridge"]) == (2400, pytest.approx(0.45))


@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_of_mmd2_holds_when_few_rows_have_the_weight(seed):
    train, test = shifted_tables(60000, 6000, width=2, shift=0, seed=seed)
    flags = ("--method", "landmark", "--landmarks", 64, "--seed", seed)
    _, result = weigh(train, 0.3 * test + 2, *flags)
    assert result["ess"] < 600 and result["mmd2_rows"] == {"train": 5000, "test": 5000}
    exact = ("mmd", *TABLES, "--seed", seed, "--landmarks", 256)
    assert result["mmd2_before"] == pytest.approx(summary(*exact)["mmd2"], rel=0.05)
    after = summary(*exact, "--weights", "weights.h5")["mmd2"]
    assert result["mmd2_after"] == pytest.approx(after, abs=3e-4)


def test_the_estimate_of_mmd2_holds_for_tables_of_paired_rows():
    train = shifted_tables(20000)[0]
    flags = ("--method", "landmark", "--landmarks", 16, "--sigma", 2, "--seed")
    estimates = [weigh(train, train + 0.05, *flags, seed)[1]["mmd2_before"] for seed in range(8)]
    # One estimate deviates by about 9%. Taking the tables for independent loses a quarter.
    exact = summary("mmd", *TABLES, "--sigma", 2)["mmd2"]
    assert np.mean(estimates) == pytest.approx(exact, rel=0.1)


def test_the_summary_names_the_feature_that_is_least_balanced():
    random = np.random.default_rng(0)
    cities = ["Lima", "Oslo", "Pune", "Rome"]
    for name, shares in (("a", [0.7, 0.15, 0.15, 0]), ("b", [0.3, 0.3, 0.35, 0.05])):
        pd.DataFrame({"city": random.choice(cities, 900, p=shares)}).to_csv(name, index=False)
    [column] = summary("kmm", "--train", "a", "--test", "b")["columns"]
    assert (column["value"]["level"], column["least_balanced"]) == ("Lima", "city=Rome")
    text = run("kmm", "--train", "a", "--test", "b").stdout
    assert f"largest shift left is {column['weighted_shift']:.2f}, in city=Rome" in text
    assert "name it in --target" in text
