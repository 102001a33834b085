"""The man page and the bash completion, against --help."""

import re
import shlex
import subprocess

import pytest
from harness import BUILD, refusal, run


def complete(*words):
    script = f"""
        . {shlex.quote(str(BUILD / "src" / "mmd_dist.bash"))}
        COMP_WORDS=(mmd_dist "$@") COMP_CWORD=$#
        _mmd_dist
        echo "${{COMPREPLY[@]}}" """
    return subprocess.check_output(["bash", "-c", script, "bash", *words], text=True).split()


def test_every_option_is_in_the_man_page_and_is_completed():
    commands = re.findall(r"^  (\w+) ", run().stdout, re.MULTILINE)
    assert complete("") == [*commands, "--help", "--version"]
    page = (BUILD / "src" / "mmd_dist.1").read_text().replace("\\&", "").replace("\\-", "-")
    for command in commands:
        options = re.findall(r"^  (--[\w-]+)", run(command, "--help").stdout, re.MULTILINE)
        [section] = [s for s in page.split(".SH ") if s.startswith(f'"mmd_dist {command}"')]
        assert re.findall(r"^\\fB(--[\w-]+)", section, re.MULTILINE) == options
        assert complete(command, "--") == options


@pytest.mark.parametrize(
    "words, expected",
    [
        (["km"], ["kmm"]),
        (["kmm", "--method", "ev"], ["evfkmm"]),
        (["kmm", "--solver", "="], ["auto", "iterative", "ipm"]),
        (["kmm", "--solver", "=", "it"], ["iterative"]),
        (["kmm", "--json", "--qui"], ["--quiet"]),
        (["kmm", "--seed", ""], []),
        (["generate", "g"], ["gaussian"]),
    ],
)
def test_completion(words, expected):
    assert complete(*words) == expected


def test_help_before_a_command_is_that_commands_help():
    assert run("help", "kmm").stdout == run("kmm", "--help").stdout
    assert "did you mean kmm" in refusal("help", "kmn")


def test_an_interval_without_a_checkpoint_is_refused():
    message = refusal("mmd", "--train", "a", "--test", "b", "--checkpoint-interval", 5)
    assert "needs --checkpoint FILE" in message
