"""Release 0.1.0 keeps working. Flags and symbols may be added, and none may go."""

import json
import subprocess

import interface
import numpy as np
import pytest
from harness import BUILD, IS_SANITIZED, run


def released(name):
    return json.loads((interface.HERE / f"{name}.json").read_text())


FLAGS, WEIGHTS, LIBRARY = map(released, ["flags", "weights", "library"])


@pytest.fixture(autouse=True)
def tables(in_scratch_folder):
    interface.lay_out_tables()


def test_commands():
    assert set(FLAGS) <= set(interface.commands())
    assert run("--version").stdout.startswith("mmd_dist ")


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    now = interface.flags(command)
    assert not set(FLAGS[command]) - set(now)
    for flag, values in FLAGS[command].items():
        assert bool(now[flag]) == bool(values), flag
        assert set(values) - {""} <= set(now[flag]), flag


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights(name):
    """Vector widths change the order of float32 sums, and so where a solve stops."""
    assert np.std(WEIGHTS[name]) > 0.2
    np.testing.assert_allclose(interface.weights(name), WEIGHTS[name], atol=2e-3)


def test_exported_symbols():
    assert set(LIBRARY["symbols"]) <= set(interface.symbols())


def test_option_names_of_the_c_api():
    """The caller is compiled here, as one that was built against the release's header would be."""
    settings = [(name, value) for name, values in LIBRARY["options"].items() for value in values]
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    first_command = next(entry["command"] for entry in commands if entry["file"].endswith(".c"))
    compiler = first_command.split(" -I")[0].split()
    if IS_SANITIZED:
        compiler.append("-fsanitize=address,undefined")
    link = [interface.LIBRARY, f"-Wl,-rpath,{interface.LIBRARY.parent}"]
    subprocess.run([*compiler, interface.HERE / "set_options.c", *link], check=True)
    words = [word for setting in [*settings, ("no-such-name", "1")] for word in setting]
    statuses = subprocess.check_output(["./a.out", *words], text=True).split()
    assert statuses == ["0"] * len(settings) + ["2"]
