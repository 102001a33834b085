"""An input that is written to while a job runs."""

import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import ONE_NODE, WITH_FAULTS

FRAME = pd.DataFrame({"id": range(100, 160), "x": np.random.default_rng(0).integers(10, 99, 60)})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("test.csv", index=False)


def save(frame, path):
    if path.endswith(".npy"):
        np.save(path, frame.to_records(index=False))
    elif path.endswith(".h5"):
        with h5py.File("draft", "w") as file:
            file["t"] = frame.to_records(index=False)
        Path(path).write_bytes(Path("draft").read_bytes())
    else:
        frame.to_csv(path, index=False)


def kmm_while(change, train, *options):
    """Makes the change after the tables have been encoded."""
    job = subprocess.Popen(
        [WITH_FAULTS, "kmm", "--train", train, "--test", "test.csv", "--out", "w.csv", *options],
        env=os.environ | ONE_NODE | {"MMD_DIST_FAULT": "0 step 1 wait"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    while not Path("held").exists():
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.01)
    try:
        change()
    finally:
        os.remove("held")
    messages = job.communicate()[1]
    return job.returncode, messages


@pytest.mark.parametrize("path", ["a.csv", "a.csv.gz", "a.npy", "a.h5"])
def test_ids_are_not_taken_from_a_file_that_changed(path):
    save(FRAME, path)
    before = os.stat(path)

    def reverse_and_set_the_clock_back():
        save(FRAME[::-1], path)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    code, messages = kmm_while(reverse_and_set_the_clock_back, path, "--id", "id")
    assert code == 2
    assert f"{path} changed during the run" in messages
    assert not Path("w.csv").exists()


def test_a_file_behind_a_link_is_watched_too():
    save(FRAME, "part.h5")
    with h5py.File("a.h5", "w") as file:
        file["t"] = h5py.ExternalLink("part.h5", "t")
    code, messages = kmm_while(lambda: save(FRAME[::-1], "part.h5"), "a.h5", "--id", "id")
    assert code == 2
    assert "part.h5 changed" in messages


def test_a_file_that_is_replaced_is_still_read_as_it_was():
    save(FRAME, "a.csv")
    save(FRAME[::-1], "b.csv")
    code, messages = kmm_while(lambda: os.replace("b.csv", "a.csv"), "a.csv", "--id", "id")
    assert code == 0
    assert "as they were at the start" in messages
    assert list(pd.read_csv("w.csv").id) == list(FRAME.id)


def test_new_permissions_are_no_change():
    save(FRAME, "a.csv")
    code, messages = kmm_while(lambda: os.chmod("a.csv", 0o400), "a.csv", "--id", "id")
    assert code == 0
    assert "changed" not in messages
