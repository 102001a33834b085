"""A damaged file of ours gives exit code 2 or the right result.

MMD_DIST_DAMAGES=N tries N random corruptions of each file, in place of a seeded few.
"""

import functools
import json
import os
import random
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, refusal, run, stop_at_step, summary

TABLES = ROOT / "tests" / "release"
OLD = ROOT / "tests" / "formats"
COPY = "convert --out out.csv"
PAIR = f"--train {TABLES}/train.csv --test {TABLES}/test.csv --id id --target y"
TRAIN = f"train {PAIR} --steps 8 --hidden 8 --out out.h5"
KMM = f"kmm {PAIR} --out out.csv"
PREDICT = f"predict --data {TABLES}/test.csv --out out.csv --model"

# A job, and the step at which it is stopped.
JOBS = {
    "exact": (f"{KMM} --method ens --shards 2 --solver iterative", 2),
    "learned": (f"{KMM} --kernel learned", 3),
    "ipm": (f"{KMM} --method exact --solver ipm", 3),
    "evfkmm": (f"{KMM} --method evfkmm --sample-size 40 --shards 2 --compress on --landmarks 8", 3),
    "samples": (f"{KMM} --kernel gaussian --method evfkmm --sample-size 40 --shards 2", 3),
    "landmark": (f"{KMM} --method landmark --landmarks 8", 4),
    "mmd": (f"mmd {PAIR} --permutations 9", 5),
    "mmd landmarks": (f"mmd {PAIR} --permutations 9 --landmarks 8", 3),
    "train": (f"{TRAIN} --method hybrid --masker-hidden 4 --ensemble 2", 11),
}
# The command that writes a file, and one that reads it. Its name comes last.
FILES = {
    "model": (f"train {PAIR} --method baseline --steps 8 --hidden 8 --out", PREDICT),
    "landmark model": (f"kmm {PAIR} --method landmark --landmarks 8 --save-model", PREDICT),
    "learned model": (f"kmm {PAIR} --kernel learned --save-model", PREDICT),
    "weights": (f"kmm {PAIR} --kernel gaussian --method exact --out", f"mmd {PAIR} --weights"),
    "columns": (f"convert {TABLES}/train.csv --out", COPY),
    "matrix": ("convert numbers.csv --out", COPY),
    "predictions": (f"predict --data {OLD}/test.csv --model {OLD}/1/model.h5 --out", COPY),
}
DAMAGES = {
    **dict.fromkeys(JOBS, 15),
    **dict.fromkeys(FILES, 8),
    "model": 40,
    "landmark model": 20,
    "learned model": 20,
}


def outcome(reader, ranks=1):
    """The exit code, and the result or the message."""
    for path in Path().glob("out.*"):
        path.unlink()
    process = run(*reader, "--json", "--quiet", code=None, ranks=ranks, timeout=120)
    if process.returncode != 0:
        assert not list(Path().glob("out.*"))
        return process.returncode, process.stderr
    if Path("out.h5").exists():
        with h5py.File("out.h5") as file:
            return 0, file["parameters"][()].tobytes()
    if Path("out.csv").exists():
        return 0, Path("out.csv").read_bytes()
    result = json.loads(process.stdout)
    return 0, [result.get(key) for key in ("mmd2", "mmd2_unbiased", "p_value", "permuted_mmd2")]


@dataclass
class Stored:
    content: bytes
    reader: list
    expected: tuple

    def edit(self):
        Path("file.h5").write_bytes(self.content)
        return h5py.File("file.h5", "r+")


@functools.cache
def stored(name):
    if name in JOBS:
        reader = [*JOBS[name][0].split(), "--checkpoint", "file.h5"]
        stop_at_step(JOBS[name][1], *reader)
    else:
        Path("numbers.csv").write_text(
            "first,second\n" + "".join(f"{i}.5,{i % 7}.25\n" for i in range(900))
        )
        writer, reader = ([*line.split(), "file.h5"] for line in FILES[name])
        run(*writer)
    content, expected = Path("file.h5").read_bytes(), outcome(reader)
    assert expected[0] == 0
    return Stored(content, reader, expected)


def datasets_of(file):
    found = []
    file.visititems(
        lambda name, item: found.append(name) if isinstance(item, h5py.Dataset) else None
    )
    return found


def corrupt(content, dice):
    """Half of the blows fall beside bytes that are not zero: much of a small file is padding."""
    damaged, at = bytearray(content), dice.randrange(len(content))
    if dice.random() < 0.5:
        at = dice.choice(np.flatnonzero(damaged))
    kind = dice.choice(["bit", "bit", "bit", "noise", "noise", "block", "stretch", "end"])
    if kind == "bit":
        damaged[at] ^= 1 << dice.randrange(8)
    elif kind == "end":
        del damaged[at:]
    else:
        at -= at % 4096 if kind == "block" else 0
        size = min(4096 if kind == "block" else dice.randint(1, 64), len(content) - at)
        damaged[at : at + size] = dice.randbytes(size) if kind == "noise" else bytes(size)
    return f"{kind} at {at}", damaged


@pytest.mark.parametrize("name", DAMAGES)
def test_random_corruptions(name, monkeypatch):
    file, dice, refused = stored(name), random.Random(name), 0
    # libhdf5 itself leaks an object's header whose checksum fails.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
    for _ in range(int(os.environ.get("MMD_DIST_DAMAGES", DAMAGES[name]))):
        what, damaged = corrupt(file.content, dice)
        Path("file.h5").write_bytes(damaged)
        code, result = outcome(file.reader)
        if code == 0:
            assert (code, result) == file.expected, what
        else:
            assert code == 2 and result.count("mmd_dist: error: ") == 1 and "file.h5" in result, (
                what
            )
            refused += 1
    assert refused > 0


@pytest.mark.parametrize("name", DAMAGES)
def test_each_dataset_carries_the_crc32_of_its_values(name):
    with stored(name).edit() as file:
        for dataset in map(file.get, datasets_of(file)):
            values = dataset[()]
            assert dataset.attrs["crc32"] == zlib.crc32(values), dataset.name


@pytest.mark.parametrize("name", ["samples", "train", "model", "weights", "matrix"])
def test_the_last_value_of_the_largest_array_is_checked_on_three_ranks(name):
    with stored(name).edit() as file:
        dataset = max(
            map(file.get, datasets_of(file)), key=lambda d: d.size * (d.dtype.kind == "f")
        )
        dataset[(-1,) * dataset.ndim] += 0.5
        damaged = dataset.name[1:]
    message = refusal(*stored(name).reader, ranks=3)
    assert "file.h5 is damaged" in message and damaged in message


@pytest.mark.parametrize("name, dataset", [("samples", "means/values"), ("train", "train/step")])
def test_a_checkpoint_that_has_lost_an_array_is_refused(name, dataset):
    with stored(name).edit() as file:
        del file[dataset]
    assert f"is damaged, in {dataset}; delete it" in refusal(*stored(name).reader, ranks=2)


def follow_advice(reader):
    advice = refusal(*reader).partition("in h5py with ")[2]
    assert advice.startswith("del file[")
    with h5py.File("file.h5", "r+") as file:
        exec(advice, {"file": file})
    code, result = outcome(reader)
    assert code == 0
    return result


def test_the_advice_on_an_edited_file_works():
    with stored("weights").edit() as file:
        file["weights"][:] = 1
    assert follow_advice(stored("weights").reader)[0] == pytest.approx(
        summary("mmd", *PAIR.split())["mmd2"], rel=1e-5
    )
    with stored("columns").edit() as file:
        file["x1"].attrs["column"] = "renamed"
    assert follow_advice(stored("columns").reader).startswith(b"id,renamed,")
    with stored("matrix").edit() as file:
        file["data"].attrs["columns"] = ["second", "first"]
    assert follow_advice(stored("matrix").reader).startswith(b"second,first")


def test_notes_and_whole_columns_may_be_added_to_a_table():
    with stored("columns").edit() as file:
        file.attrs["note"] = file["x1"].attrs["unit"] = "metres " * 1000
        del file["x2"], file["x1"].attrs["unit"]
        file["extra"] = np.arange(120)
    code, result = outcome(stored("columns").reader)
    assert code == 0 and set(result.split()[0].split(b",")) >= {b"x1", b"extra"}


@pytest.mark.parametrize("name", ["model", "landmark model", "train", "columns"])
def test_garbled_strings_are_refused_before_hdf5_reads_them(name):
    """HDF5 would overrun a buffer or loop, which a library's caller has no guard against."""
    file = stored(name)
    first_object = file.content.index(b"GCOL") + 16
    for at, patch in [(0, bytes(16)), (9, b"\x20"), (0, b"\x02")]:
        damaged = bytearray(file.content)
        damaged[first_object + at : first_object + at + len(patch)] = patch
        Path("file.h5").write_bytes(damaged)
        assert "garbled" in refusal(*file.reader)


@pytest.mark.parametrize("name", [name for name in JOBS if name != "learned"])
def test_cursors_without_checksums_are_range_checked(name):
    """As in the checkpoints of release 0.1. Sums in fixed point are the only other integers."""
    with stored(name).edit() as file:
        whole_numbers = [n for n in datasets_of(file) if file[n].dtype == np.int64]
        cursors = [(n, i) for n in whole_numbers if "totals" not in n for i in range(file[n].size)]
    assert cursors
    for turn, (dataset, index) in enumerate(cursors):
        with stored(name).edit() as file:
            del file[dataset].attrs["crc32"]
            file[dataset][index] = -2 if turn % 2 else 2**62
        assert "file.h5 is damaged" in refusal(*stored(name).reader, timeout=120), dataset


@pytest.mark.parametrize(
    "first, second", [(["--lambda", 0], []), ([], ["--lambda", 0]), (["--no-guard"], [])]
)
def test_settings_are_compared_both_ways(first, second):
    command = [*TRAIN.split(), "--method", "repr", "--checkpoint", "file.h5"]
    stop_at_step(2, *command, *first)
    assert "belongs to another job" in refusal(*command, *second)


def test_a_checkpoint_of_the_release_is_compared_both_ways_too():
    Path("w.csv").write_text("weight\n" + "1\n2\n" * 20)
    shutil.copy(OLD / "1" / "train_checkpoint.h5", "file.h5")
    command = f"train --train {OLD}/train.csv --test {OLD}/test.csv --target y --out out.h5".split()
    assert "weights" in refusal(*command, "--checkpoint", "file.h5", "--weights", "w.csv")


def test_a_checkpoint_of_this_release_under_another_kernel_is_refused():
    command = [*KMM.split(), "--checkpoint", "file.h5"]
    stop_at_step(1, *command, "--kernel", "gaussian")
    assert '"kernel"' in refusal(*command)


def rewrite(file, name, values, **options):
    del file[name]
    dataset = file.create_dataset(name, data=values, **options)
    dataset.attrs["crc32"] = zlib.crc32(dataset[()])


def relist(file, name, **entry):
    """As if a release with another version or shape of that array had written the checkpoint."""
    listed = json.loads(file["arrays"][()])
    listed[name] |= entry
    rewrite(file, "arrays", json.dumps(listed), dtype=h5py.string_dtype())
    if "shape" in entry:
        rewrite(file, name, np.zeros(entry["shape"], file[name].dtype))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "name, dataset, entry",
    [
        ("learned", "learned/outline", {"version": 7}),
        ("learned", "learned/landmarks", {"shape": [64]}),
        ("learned", "learned/state", {"shape": [5]}),
        ("samples", "samples/totals", {"shape": [120, 9]}),
        ("landmark", "landmark/unclipped", {"version": 7}),
        ("mmd", "permutations/values", {"shape": [3]}),
        ("train", "train/history", {"shape": [3]}),
    ],
)
def test_a_state_that_no_longer_fits_is_done_again(name, dataset, entry, ranks):
    command = stored(name).reader
    Path("file.h5").unlink(missing_ok=True)
    unbroken = outcome(command, ranks)
    with stored(name).edit() as file:
        relist(file, dataset, **entry)
    outdated = Path("file.h5").read_bytes()
    [note] = [note for note in summary(*command, ranks=ranks)["warnings"] if "file.h5" in note]
    assert f"{dataset} no longer fits" in note
    Path("file.h5").write_bytes(outdated)
    if name == "mmd":  # its first phase is kept, and was rounded on one rank
        assert outcome(command, ranks)[1][2:] == unbroken[1][2:]
    else:
        assert outcome(command, ranks) == unbroken


def test_the_phases_before_a_state_that_no_longer_fits_are_kept():
    with stored("samples").edit() as file:
        relist(file, "samples/totals", version=7)
    phases = summary(*stored("samples").reader)["phases"]
    assert phases["kernel means"]["kernel_pairs"] == 0 < phases["solve"]["kernel_pairs"]


def test_an_array_of_another_shape_than_is_listed_is_damage():
    with stored("learned").edit() as file:
        rewrite(file, "learned/landmarks", np.zeros(64, np.float32))
    assert "is damaged, in learned/landmarks" in refusal(*stored("learned").reader, ranks=2)
