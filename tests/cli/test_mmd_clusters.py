"""mmd --permutations deals whole clusters."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from harness import run, stop_at_step, summary
from scipy.spatial.distance import cdist

TEST = ["mmd", "--train", "a.csv", "--test", "b.csv", "--cluster", "key", "--permutations"]


def write(train_keys, test_keys, shift=0.0, seed=0):
    random = np.random.default_rng(seed)
    key = np.r_[train_keys, test_keys]
    x = random.normal(size=key.max() + 1)[key] + 0.5 * random.normal(size=len(key))
    is_test = np.arange(len(key)) >= len(train_keys)
    frame = pd.DataFrame({"key": key, "x": x, "z": random.normal(size=len(key)) + shift * is_test})
    frame[~is_test].to_csv("a.csv", index=False)
    frame[is_test].to_csv("b.csv", index=False)
    return frame, is_test


def permuted_and_kernel(frame, *flags):
    found = summary(*TEST, 299, "--sigma", 1, "--scale", "none", *flags)
    rows = frame[["x", "z"]]
    return found, np.exp(-cdist(rows, rows, "sqeuclidean") / 2)


def assert_same_values(found, expected):
    gaps = np.abs(np.subtract.outer(found["permuted_mmd2"], expected))
    assert gaps.min(axis=0).max() < 1e-5 and gaps.min(axis=1).max() < 1e-5


@pytest.mark.parametrize("flags", [[], ["--landmarks", 48]])
def test_the_permuted_values_are_those_of_every_deal_of_the_clusters(flags):
    frame, _ = write(np.arange(32) % 4, 4 + np.arange(16) % 2)
    found, kernel = permuted_and_kernel(frame, *flags)
    deals = [np.where(frame.key.isin(two), -1 / 16, 1 / 32) for two in combinations(range(6), 2)]
    assert found["permuted"] == "clusters"
    if flags:
        assert len(np.unique(np.round(found["permuted_mmd2"], 4))) == len(deals)
    else:
        assert_same_values(found, [c @ kernel @ c for c in deals])
    assert "Too few clusters" in run(*TEST, 99).stdout


def test_clusters_that_both_tables_have_are_flipped():
    frame, is_test = write(np.arange(32) % 4, np.arange(12) % 4)
    found, kernel = permuted_and_kernel(frame)
    own = np.where(is_test, -1 / 12, 1 / 32)
    flips = [own * np.take(signs, frame.key) for signs in product((-1, 1), repeat=4)]
    assert found["permuted"] == "cluster signs"
    assert_same_values(found, [4 / 3 * (c - c.mean()) @ kernel @ (c - c.mean()) for c in flips])


DESIGNS = {
    "clusters": (np.arange(400) % 20, 20 + np.arange(400) % 20),
    "cluster signs": (np.arange(700) % 20, 20 + np.arange(300) % 60),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_chance_between_clusters_is_no_shift_but_a_small_one_within_them_is(design):
    alarms = 0
    for seed in range(12):
        write(*DESIGNS[design], seed=seed)
        alarms += summary(*TEST, 39)["p_combined"] <= 0.05
    assert alarms <= 2
    write(*DESIGNS[design], shift=0.5)
    found = summary(*TEST, 199)
    assert found["permuted"] == design and found["p_combined"] <= 0.02
    assert [column["name"] for column in found["columns"] if column["p_value"] <= 0.05] == ["z"]


@pytest.mark.parametrize("design", DESIGNS)
def test_ranks_streaming_and_stops_leave_the_p_values(design):
    write(*DESIGNS[design], shift=0.1)
    test = [*TEST, 520, "--landmarks", 32]
    expected = summary(*test)
    stop_at_step(6, *test, "--checkpoint", "c.h5")
    found = summary(*test, "--checkpoint", "c.h5", "--memory", "1G", ranks=3)
    assert found["permuted_mmd2"] == pytest.approx(expected["permuted_mmd2"], rel=1e-3)
    assert found["p_combined"] == pytest.approx(expected["p_combined"], abs=0.005)
    assert [c["p_value"] for c in found["columns"]] == [c["p_value"] for c in expected["columns"]]


def test_a_table_of_one_cluster_is_compared_with_the_other_table_s_clusters():
    write(np.arange(600) % 30, np.full(20, 30), shift=3)
    found = summary(*TEST, 999)
    assert found["permuted"] == "clusters" and 0.015 < found["p_value"] < 0.05
    write(np.zeros(50, int), np.ones(50, int))
    assert summary(*TEST, 19)["permuted"] == "rows"


def test_too_many_clusters_to_list_are_flipped():
    write(np.arange(40000) // 2, 20000 + np.arange(40000) // 2, shift=0.05)
    found = summary(*TEST, 39, "--landmarks", 8, ranks=2)
    assert found["permuted"] == "cluster signs" and found["p_combined"] <= 0.05
