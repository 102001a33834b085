"""Tables that are streamed from a scratch file give the bits of tables in memory, in less of it."""

import functools
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from caps import CAPS, limited_to, succeeds_under
from harness import HAS_PARQUET, refusal, run, stop_at_step, summary

# Each of three ranks has more training rows than the window on a scratch file.
TRAIN_ROWS, TEST_ROWS = 13_000, 900
STREAMED = ("--memory", "64G")  # the sanitizers need much
STUDY = ("--id", "id", "--outcome", "y", "--train-weights", "w", "--drop", "treated")
PARQUET = pytest.param("parquet", marks=pytest.mark.skipif(not HAS_PARQUET, reason="no libparquet"))
without_sanitizers = pytest.mark.unsanitized("they reserve terabytes, and hold freed memory")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Gives the flags for the pair of tables in one format."""
    folder, random = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    for name, rows, shift in (("train", TRAIN_ROWS, 0), ("test", TEST_ROWS, 0.5)):
        x = random.normal(shift, 1, rows).round(3)
        frame = {
            "id": [f"row {i}" for i in range(rows)],
            "x": x,
            "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows).round(3)),
            "city": random.choice(list("abcdefghijklmn"), rows),
            "w": random.gamma(4, size=rows).round(3),
            "treated": (random.normal(size=rows) + 0.3 * x > 1.5).astype(int),
            "y": (x + random.normal(size=rows)).round(3),
        }
        pd.DataFrame(frame).to_csv(folder / f"{name}.csv", index=False)
        for ending in ["h5", "parquet"] if HAS_PARQUET else ["h5"]:
            run("convert", folder / f"{name}.csv", "--out", folder / f"{name}.{ending}")
    return lambda ending="h5": tuple(
        word for name in ("train", "test") for word in (f"--{name}", folder / f"{name}.{ending}")
    )


def result_of(*words, ranks=1):
    """All that a job gives which neither its tables' format nor its speed may change."""
    found = summary(*words, ranks=ranks)
    assert ("scratch_bytes_per_rank" in found) == ("--memory" in words)
    varying = ("seconds", "phases", "peak_bytes_per_rank", "scratch_bytes_per_rank", "inputs")
    found = {key: value for key, value in found.items() if key not in varying}
    if "--out" in words:
        found["rows"] = Path(words[words.index("--out") + 1]).read_text().splitlines()
    return found


def assert_streams_alike(*words, ranks=3):
    assert result_of(*words, *STREAMED, ranks=ranks) == result_of(*words, ranks=ranks)


in_memory = functools.cache(result_of)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("ending", ["csv", "h5", PARQUET])
def test_kmm_gives_the_same_bits(tables, ending, ranks):
    words = ("kmm", *STUDY, "--out", "out.csv")
    streamed = result_of(*words, *tables(ending), *STREAMED, "--scratch", ".", ranks=ranks)
    assert streamed == in_memory(*words, *tables(), ranks=ranks)
    assert streamed["rows"] == in_memory(*words, *tables(), ranks=1)["rows"]
    assert streamed["estimates"] and streamed["verdict"]["checks"]
    assert os.listdir() == ["out.csv"]


def test_a_treatment_and_its_report_are_the_same(tables):
    words = "--treatment treated --estimand ate --balance means --outcome y --train-weights w"
    words = ("kmm", "--data", tables()[1], *words.split(), "--drop", "id", "--out", "out.csv")
    results = []
    for flags in ((), STREAMED):
        result = result_of(*words, *flags, "--report", "page.html", ranks=3)
        results.append((result, Path("page.html").read_text().replace(" --memory 64G", "")))
    assert results[0] == results[1]


def test_a_checkpoint_passes_from_disk_to_memory_and_the_model_streams(tables):
    words = ("kmm", *STUDY, "--out", "out.csv")
    stop_at_step(2, *words, *tables(), *STREAMED, "--checkpoint", "saved")
    resumed = result_of(*words, *tables(), "--checkpoint", "saved", "--save-model", "model.h5")
    assert resumed["resumed"]
    assert resumed["rows"] == in_memory(*words, *tables(), ranks=1)["rows"]
    assert_streams_alike("predict", "--model", "model.h5", "--data", tables()[1], "--out", "p.csv")


def test_a_network_predicts_the_same(tables):
    """Fitted on the small table, it must clip some rows of the large one."""
    _, large, _, small = tables()
    words = "--target treated --id id --method baseline --steps 3 --out model.h5"
    run("train", "--train", small, "--test", small, *words.split())
    assert_streams_alike("predict", "--model", "model.h5", "--data", large, "--out", "p.csv")


@pytest.mark.parametrize(
    "flags", ["--masker sampled --cluster city", "--method hybrid", "--method weighted"]
)
def test_train_gives_the_same_model(tables, flags):
    words = ("train", *tables(), "--target", "y", "--id", "id", "--steps", 20, *flags.split())
    results = []
    for memory in ((), STREAMED):
        found = summary(*words, *memory, "--out", "model.h5", "--hidden", 8, ranks=2)
        assert ("scratch_bytes_per_rank" in found) == bool(memory)
        run("predict", "--model", "model.h5", "--data", tables()[3], "--out", "p.csv")
        results.append((found["expected_error"], found["verdict"], Path("p.csv").read_text()))
    assert results[0] == results[1]


def test_mask_writes_the_same_copies(tables):
    words = "--target y --id id --copies 2 --masker sampled --out out.csv"
    assert_streams_alike("mask", *tables(), *words.split())


def test_mmd_from_landmarks_tests_the_same(tables):
    assert_streams_alike("mmd", *tables(), "--id", "id", "--landmarks", 32, "--permutations", 270)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("kmm --memory 1G --method evfkmm", "use the default method and kernel"),
        ("mmd --memory 1G", "give --landmarks 512"),
        (
            "train --memory 64G --target y --out m.h5 --method weighted --kernel gaussian",
            "leave out --kernel or --memory",
        ),
        ("kmm --memory plenty", "such as 800M or 2G, not 'plenty'"),
        ("kmm --memory 64G --scratch absent", "in absent: No such file"),
    ],
)
def test_what_cannot_stream_is_refused_with_a_way_out(tables, words, advice):
    assert advice in refusal(*words.split(), *tables(), "--id", "id")


def test_a_full_scratch_disk_fails_the_job_at_once(tables):
    small_files = ["sh", "-c", 'ulimit -f 200 && exec "$@"', "sh"]
    words = ("kmm", *tables(), *STUDY, *STREAMED, "--out", "out.csv")
    assert "name another folder in --scratch" in refusal(*words, code=1, wrapper=small_files)
    assert not os.listdir()


@pytest.fixture(scope="module")
def large_tables(tmp_path_factory):
    """256 MB when they are encoded, and a quarter of that as they are stored."""
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    for name in ("train", "test"):
        np.save(folder / f"{name}.npy", random.integers(100, size=(1_000_000, 32), dtype=np.uint8))
    return ("--train", folder / "train.npy", "--test", folder / "test.npy")


@without_sanitizers
def test_the_least_memory_that_is_accepted_is_kept_to(large_tables):
    message = refusal("kmm", *large_tables, "--memory", "20M")
    least = int(re.search(r"give --memory (\d+)M or more", message)[1])
    done = summary("kmm", *large_tables, "--memory", f"{least}M", "--out", "out.h5")
    assert done["peak_bytes_per_rank"] < least * 2**20 < 200e6


@without_sanitizers
def test_train_keeps_to_the_least_memory_that_it_accepts(large_tables):
    np.save("y.npy", np.random.default_rng(0).random(1_000_000, dtype=np.float32))
    words = ("train", *large_tables, "--target", "y.npy", "--out", "m.h5", "--fail-on", "never")
    least = int(re.search(r"give --memory (\d+)M or", refusal(*words, "--memory", "20M"))[1])
    done = summary(*words, "--memory", f"{least}M")
    assert done["peak_bytes_per_rank"] < least * 2**20 < 200e6


@without_sanitizers
def test_tables_that_do_not_fit_are_streamed_unasked(large_tables):
    # The libraries' own needs differ between sites.
    np.save("tiny.npy", np.eye(20))
    tiny = "mmd --train tiny.npy --test tiny.npy --landmarks 8"
    limit = limited_to(100 + next(cap for cap in CAPS if succeeds_under(cap, tiny)))
    words = ("mmd", *large_tables)
    done = summary(*words, "--landmarks", 8, wrapper=limit)
    assert done["scratch_bytes_per_rank"] == 256e6
    assert "do not fit in memory" in done["warnings"][0]
    assert "from disk, give --landmarks 512" in refusal(*words, code=1, wrapper=limit)
