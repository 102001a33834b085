import itertools
import json
import math
import os
import signal
from pathlib import Path

import pytest
from harness import refusal
from jobs import COMMANDS, JOBS, SAVE_OFTEN, events_of, launch

SAVE_ON_REQUEST = ["--checkpoint", "saved"]


def run_in_pieces(case, rank_counts):
    """Stops every run early. One that did not keep its progress would never finish."""
    piece = math.ceil(case.events["step"] / 5)
    for stops, ranks in enumerate(itertools.islice(itertools.cycle(rank_counts), 12)):
        process = launch(case.arguments + SAVE_ON_REQUEST, ranks, f"{ranks - 1} step {piece} stop")
        if process.returncode != 75:
            assert stops >= 2
            return process
        assert os.listdir() == ["saved"]
        assert process.stderr.count("the same command continues") == 1
    pytest.fail("the job makes no progress between stops")


@pytest.mark.parametrize("name", JOBS)
def test_a_job_in_pieces_gives_the_same_bits(case_of, name):
    case = case_of(name)
    process = run_in_pieces(case, [2])
    case.check(process)
    assert json.loads(process.stdout)["resumed"]
    assert not Path("saved").exists()


@pytest.mark.parametrize("name", JOBS)
def test_a_job_resumes_on_any_number_of_ranks(case_of, name):
    case = case_of(name)
    case.check(run_in_pieces(case, [3, 1, 2]), case.job.tolerance)


def test_saving_does_not_change_the_result(case_of):
    case = case_of("train")
    case.check(launch(case.arguments))


@pytest.mark.parametrize("moment", ["start 1", "read 2"])
def test_a_signal_before_the_first_step_stops_the_job(case_of, moment):
    case = case_of("kmm")
    assert launch(case.arguments + SAVE_ON_REQUEST, fault=f"1 {moment} stop").returncode == 75
    case.check(launch(case.arguments + SAVE_ON_REQUEST))


def test_a_signal_ends_a_long_read_and_keeps_the_earlier_checkpoint(case_of):
    case = case_of("kmm")
    arguments = case.arguments + SAVE_ON_REQUEST
    assert launch(arguments, fault="0 step 2 stop").returncode == 75
    process = launch(arguments, fault="0 read 2 stall")
    assert process.returncode == 75
    assert "nothing new to save" in process.stderr
    process = launch(arguments, fault="0 step 1 count")
    case.check(process)
    assert events_of(process)["step"] == case.events["step"] - 2


@pytest.mark.parametrize("moment", ["start 1", "step 1"])
def test_without_a_checkpoint_the_signal_has_its_usual_effect(case_of, moment):
    assert launch(case_of("kmm").arguments, 1, f"0 {moment} stop").returncode == -signal.SIGUSR1


def write_changed(source, target, row, column):
    lines = [line.split(",") for line in Path(source).read_text().splitlines()]
    lines[row][lines[0].index(column)] = "0.125"
    Path(target).write_text("".join(",".join(line) + "\n" for line in lines))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_checkpoint_of_another_job_is_refused_by_name(tables, command):
    train, test = tables / "small" / "train.csv", tables / "small" / "test.csv"
    rest = {"kmm": [], "mmd": ["--permutations", 9]}.get(command, ["--steps", 4, "--out", "o.h5"])
    rest += ["--target", "y", *SAVE_OFTEN]
    original = [command, "--train", train, "--test", test, *rest]
    assert launch(original, 1, "0 step 1 stop").returncode == 75
    saved = Path("saved").read_bytes()

    write_changed(train, "train.csv", 7, "x2")
    write_changed(test, "test.csv", 7, "x2")
    assert '"seed"' in refusal(*original, "--seed", 1)
    assert 'sigma"' in refusal(*original, "--sigma", 3)
    assert '"training data"' in refusal(command, "--train", "train.csv", "--test", test, *rest)
    assert '"test data"' in refusal(command, "--train", train, "--test", "test.csv", *rest)
    if command == "train":
        write_changed(train, "train.csv", 7, "y")
        assert "another job" in refusal(command, "--train", "train.csv", "--test", test, *rest)
    if command in ("train", "mask"):
        Path("w.csv").write_text("weight\n" + "1\n2\n" * 150)
        assert "weights" in refusal(*original, "--weights", "w.csv")
    assert Path("saved").read_bytes() == saved


def test_a_checkpoint_of_another_command_is_refused(case_of):
    assert launch(case_of("train").arguments + SAVE_OFTEN, 1, "0 step 1 stop").returncode == 75
    assert "another job" in refusal(*case_of("mask").arguments, *SAVE_OFTEN)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_checkpoint_is_refused(case_of, kept):
    arguments = case_of("kmm").arguments + SAVE_OFTEN
    assert launch(arguments, 1, "0 step 1 stop").returncode == 75
    os.truncate("saved", int(os.path.getsize("saved") * kept))
    assert "saved is not an mmd_dist checkpoint" in refusal(*arguments, ranks=2)
