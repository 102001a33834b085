"""The sources keep to the layers of docs/architecture.md."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

SOURCES = ROOT / "src"
TOP_DOWN = """python cli api commands report judge monitor estimate train model kmm mmd boost tree
    solve stats encode table text job store comm nn qp kernel base""".split()  # noqa: SIM905


def test_includes_point_down_the_list_of_folders():
    includes = [
        (path.relative_to(SOURCES), Path(header))
        for path in SOURCES.rglob("*.[ch]")
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if (SOURCES / header).exists()
    ]
    assert len(includes) > 100
    assert not [
        f"{path} includes {header}"
        for path, header in includes
        if TOP_DOWN.index(header.parts[0]) < TOP_DOWN.index(path.parts[0])
    ]


def symbols_by_source():
    """For each source, the global symbols that it defines, and those that it needs."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source, compiled = (BUILD / entry["file"]).resolve(), BUILD / entry["output"]
        if source.is_relative_to(SOURCES) and compiled.exists():
            listing = subprocess.check_output(["nm", "-gP", compiled], text=True)
            defined, needed = (re.findall(rf"^(\S+) [{k}]", listing, re.M) for k in ("TDBR", "U"))
            yield str(source.relative_to(SOURCES)), defined, needed


def test_no_calls_go_round_in_a_circle_between_files():
    sources = list(symbols_by_source())
    homes = {name: source for source, defined, _ in sources for name in defined}
    calls = {
        source: {homes[name] for name in needed if name in homes} for source, _, needed in sources
    }
    assert "base/error.c" in calls["comm/comm.c"]
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" calls ".join(reversed(error.args[1])))


def test_pages_only_draw():
    """Nothing in report/ calls MPI, a function that takes a communicator, or a reader of rows."""
    sources = list(symbols_by_source())
    text = "".join(path.read_text() for path in SOURCES.rglob("*.h"))
    collective = set(re.findall(r"(\w+)\((?:Comm|(?:const )?Job) ", text))
    of_comm = {name for source, names, _ in sources if source.startswith("comm/") for name in names}
    assert "distributions_count" in collective and "spool_read" in of_comm
    needs = [(s, name) for s, _, needed in sources if s.startswith("report/") for name in needed]
    assert len(needs) > 100
    barred = collective | of_comm
    assert not [need for need in needs if need[1] in barred or "mpi_" in need[1].lower()]
    for path in (SOURCES / "report").rglob("*.[ch]"):
        assert not re.search(r"\b(Comm|RowMatrix|Frame|EncodedPair)\b", path.read_text()), path
