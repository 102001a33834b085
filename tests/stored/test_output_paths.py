"""Links, pipes and closed streams, where the program expects ordinary files."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import ONE_NODE, PROGRAM, ROOT, refusal, run, stop_at_step

TRAIN, TEST = (ROOT / "tests" / "formats" / name for name in ("train.csv", "test.csv"))
PAIR = ["--train", TRAIN, "--test", TEST, "--target", "y"]
KMM = ["kmm", *PAIR, "--kernel", "gaussian"]


@pytest.mark.parametrize(
    "flag, name", [("--out", "a.csv"), ("--out", "a.h5"), ("--report", "a.html")]
)
def test_an_output_is_written_through_dangling_links(flag, name):
    os.makedirs("links/store")
    os.symlink("links/next", name)
    os.symlink("store/result", "links/next")
    run(*KMM, flag, name, ranks=2)
    assert Path(name).is_symlink() and Path("links/next").is_symlink()
    assert os.listdir("links/store") == ["result"] and Path(name).stat().st_size > 100


def test_links_that_lead_nowhere_or_to_another_output():
    os.symlink("absent/weights.csv", "nowhere.csv")
    os.symlink("loop.csv", "loop.csv")
    os.symlink("page.html", "same.csv")
    assert "its folder does not exist" in refusal(*KMM, "--out", "nowhere.csv")
    assert "symbolic links" in refusal(*KMM, "--out", "loop.csv")
    assert "would overwrite" in refusal(*KMM, "--out", "same.csv", "--report", "page.html")


def test_a_checkpoint_behind_a_link_is_saved_and_removed_there():
    os.symlink("scratch.h5", "link.h5")
    stop_at_step(1, *KMM, "--checkpoint", "link.h5")
    assert Path("scratch.h5").is_file()
    run(*KMM, "--checkpoint", "link.h5")
    assert os.listdir() == ["link.h5"]


def test_the_longest_file_name():
    name = "n" * 251 + ".csv"
    run("convert", TRAIN, "--out", name, ranks=2)
    assert os.listdir() == [name]


@pytest.mark.parametrize(
    "command",
    [["predict", "--data", TEST, "--model"], [*KMM, "--checkpoint"], [*KMM, "--out"]],
    ids=lambda command: command[-1],
)
def test_a_pipe_or_a_folder_is_refused_at_once(command):
    os.mkfifo("pipe.h5")
    os.mkdir("folder.h5")
    assert "pipe" in refusal(*command, "pipe.h5", timeout=60).replace("pipe.h5", "")
    assert "folder" in refusal(*command, "folder.h5", timeout=60).replace("folder.h5", "")


def test_only_abandoned_temporary_files_are_removed():
    host = socket.gethostname().replace(".", "-")
    with subprocess.Popen(["true"]) as ended:
        pass
    zombie = subprocess.Popen(["true"])
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    abandoned = [f"{host}.{ended.pid}.1f.partial", f"{host}.{zombie.pid}.1f.partial.spill"]
    old, users_own = "elsewhere.1.1f.partial", "notes"
    kept = [f"{host}.{os.getpid()}.1f.partial", f"elsewhere.{ended.pid}.1f.partial", users_own]
    for rest in [*abandoned, *kept, old]:
        Path(f".a.csv.{rest}").touch()
    for rest in (old, users_own):
        os.utime(f".a.csv.{rest}", (time.time() - 2 * 86400,) * 2)
    run("convert", TRAIN, "--out", "a.csv")
    zombie.wait()
    assert set(os.listdir()) == {"a.csv", *(f".a.csv.{rest}" for rest in kept)}


def with_streams(redirection, *arguments, **options):
    script = ["bash", "-c", f'exec "$@" {redirection}', "bash", PROGRAM, *arguments]
    env = os.environ | ONE_NODE
    return subprocess.run(script, env=env, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "<&- >&-"])
def test_the_exit_code_tells_whether_there_is_a_result_when_the_summary_is_lost(redirection):
    run(*KMM, "--out", "expected.csv")
    process = with_streams(redirection, *KMM, "--out", "weights.csv")
    assert process.returncode == 0 and "warning: the result is complete" in process.stderr
    assert Path("weights.csv").read_text() == Path("expected.csv").read_text()
    process = with_streams(redirection, "mmd", *PAIR)
    assert process.returncode == 1 and "error: cannot write the summary" in process.stderr


def test_a_reader_that_has_left_or_a_closed_standard_error_costs_no_result():
    reader, writer = os.pipe()
    os.close(reader)
    assert with_streams("", *KMM, "--out", "piped.csv", stdout=writer).returncode == 0
    os.close(writer)
    assert with_streams("<&- >&- 2>&-", *KMM, "--out", "silent.csv").returncode == 0
    assert Path("silent.csv").read_text() == Path("piped.csv").read_text()
