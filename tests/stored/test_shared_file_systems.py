"""Outputs and checkpoints under the rules of NFS, which nfs_client.c imitates."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import ONE_NODE, WITH_FAULTS, run, stop_at_step, summary

PAIR = "--train ../train.csv --test ../test.csv --id id --target y"
# The results of these have the same bits on any number of ranks.
COMMANDS = {
    "weights.h5": f"kmm {PAIR} --kernel gaussian --method evfkmm --sample-size 200",
    "weights.csv": f"kmm {PAIR} --kernel gaussian --method evfkmm --sample-size 200",
    "columns.h5": "convert ../train.csv",
    "matrix.h5": "convert ../long.npy",
    "spilled.csv": "convert ../long.npy",
    "copies.csv": f"mask {PAIR} --masker random --copies 3",
    "copies.h5": f"mask {PAIR} --masker random --copies 3",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nfs")
    source = Path(__file__).with_name("nfs_client.c")
    compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run([*compiler, source, "-o", folder / "nfs.so"], check=True)
    random = np.random.default_rng(0)
    for name, shift in [("train", 0), ("test", 0.5)]:
        rows = random.normal(shift, size=(3000, 3))
        lines = [f"row {i},{a:.4f},{b:.4f},{y:.4f}\n" for i, (a, b, y) in enumerate(rows)]
        (folder / f"{name}.csv").write_text("id,a,b,y\n" + "".join(lines))
    np.save(folder / "long.npy", random.normal(size=(70001, 7)))
    return folder


@pytest.fixture
def nfs(folder, request, monkeypatch):
    """The environment of a job on NFS, in an empty folder beside the tables."""
    own = folder / request.node.name
    own.mkdir()
    monkeypatch.chdir(own)
    return {"LD_PRELOAD": str(folder / "nfs.so"), "NFS_LOG": f"{own}.log"}


def log_of(nfs):
    """The kind, process and file name of each call in the test's folder."""
    lines = [line.split("\t") for line in Path(nfs["NFS_LOG"]).read_text().splitlines()]
    return [(kind, pid, Path(p).name) for kind, pid, p in lines if Path(p).parent == Path.cwd()]


def calls(nfs, wanted):
    return [(pid, name) for kind, pid, name in log_of(nfs) if kind == wanted]


def pages_with_two_writers(nfs):
    writers = {}
    for kind, pid, name in log_of(nfs):
        if kind.startswith("page "):
            writers.setdefault((name, kind), set()).add(pid)
    return [page for page, pids in writers.items() if len(pids) > 1]


def contents(path):
    if path.endswith(".csv"):
        return Path(path).read_bytes()
    with h5py.File(path) as file:
        return {name: (data[()].tobytes(), data.attrs["crc32"]) for name, data in file.items()}


@pytest.mark.parametrize("flags, expected", [("0", b"\0\0\0two"), ("os.O_DSYNC", b"onetwo")])
def test_the_mock_loses_what_nfs_would(nfs, flags, expected):
    for text, offset in [(b"one", 0), (b"two", 3)]:
        opened = f"os.open('a.partial', os.O_WRONLY | os.O_CREAT | {flags})"
        code = f"import os; os.pwrite({opened}, {text}, {offset})"
        subprocess.run([sys.executable, "-c", code], env=os.environ | nfs, check=True)
    assert Path("a.partial").read_bytes() == expected
    assert bool(pages_with_two_writers(nfs)) == (flags == "0")


@pytest.mark.parametrize("out", COMMANDS)
def test_three_nodes_write_what_one_does(nfs, out):
    run(*COMMANDS[out].split(), "--out", out)
    expected = contents(out)
    run(*COMMANDS[out].split(), "--out", out, ranks=3, env=nfs)
    assert not pages_with_two_writers(nfs)
    assert contents(out) == expected
    assert os.listdir() == [out]
    assert not calls(nfs, "flock")
    opened = calls(nfs, "open")
    assert len({pid for pid, _ in opened}) == 3
    spills = {name for _, name in opened if name.endswith(".spill")}
    assert len(spills) == (out == "spilled.csv")


def test_a_checkpoint_survives_and_no_temporary_name_comes_back(nfs):
    command = [*COMMANDS["weights.h5"].split(), "--out", "weights.h5"]
    run(*command)
    expected = contents("weights.h5")
    command += ["--checkpoint", "saved.h5", "--checkpoint-interval", "0"]
    env = os.environ | ONE_NODE | nfs | {"MMD_DIST_FAULT": "0 step 2 stop"}
    stopped = subprocess.run(["mpirun", "-n", "3", WITH_FAULTS, *command], env=env, input=b"")
    assert stopped.returncode == 75
    assert summary(*command, ranks=2, env=nfs)["resumed"]
    assert contents("weights.h5") == expected
    assert not pages_with_two_writers(nfs)
    users = {}
    for pid, name in calls(nfs, "open"):
        users.setdefault(name, []).append(pid)
    saves = [pids for name, pids in users.items() if name.startswith(".saved.h5.")]
    # Each job tries the folder, and the first saves twice. Only rank 0 may open a name again.
    assert len(saves) >= 4
    assert all(pids.count(pid) == 1 for pids in saves for pid in set(pids) - {pids[0]})


@pytest.mark.parametrize(
    "command",
    [
        f"train {PAIR} --method baseline --steps 2 --out",
        f"kmm {PAIR} --method landmark --landmarks 8 --save-model",
    ],
    ids=["network", "landmarks"],
)
def test_one_rank_opens_a_model(nfs, command):
    run(*command.split(), "model.h5")
    predict = ["predict", "--model", "model.h5", "--data", "../test.csv", "--out"]
    run(*predict, "one.csv")
    run(*predict, "three.csv", ranks=3, env=nfs)
    pd.testing.assert_frame_equal(pd.read_csv("three.csv"), pd.read_csv("one.csv"), atol=1e-5)
    assert len({pid for pid, name in calls(nfs, "open") if name == "model.h5"}) == 1


def test_one_rank_opens_a_checkpoint_without_rows(nfs):
    command = f"train {PAIR} --method baseline --steps 4 --out m.h5 --checkpoint saved.h5".split()
    stop_at_step(2, *command)
    assert summary(*command, ranks=3, env=nfs)["resumed"]
    assert len({pid for pid, name in calls(nfs, "open") if name == "saved.h5"}) == 1


@pytest.mark.parametrize("has_flock", [True, False])
def test_hdf5_is_told_to_lock_its_files(nfs, has_flock):
    env = {"HDF5_USE_FILE_LOCKING": "TRUE"} | ({} if has_flock else nfs)
    run("convert", "../train.csv", "--out", "table.h5", env=env)
    assert summary("inspect", "table.h5", env=env)["table"]["rows"] == 3000
