"""Installs the last commit as a user would, and runs it with no checkout in sight."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import HAS_PARQUET, ONE_NODE, ROOT
from jobs import numbers_in
from sandbox import require

EXAMPLES = ROOT / "docs" / "examples"

pytestmark = pytest.mark.unsanitized("these would only build and test an ordinary copy again")


def shell(script, **variables):
    process = subprocess.run(
        ["bash", "-ec", script],
        env=os.environ | ONE_NODE | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def figures_in(text):
    return [float(line.split()[-1]) for line in text.splitlines()]


def require_repository():
    require("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")


def main_job(case):
    return "mpirun -n 2 mmd_dist " + shlex.join(map(str, case.arguments))


def check_weights(case):
    # Another compiler or optimisation level may round differently.
    np.testing.assert_allclose(numbers_in(case.job.out), case.expected, rtol=0, atol=1e-2)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    require_repository()
    folder = tmp_path_factory.mktemp("install")
    shell(f"""
        cd {shlex.quote(str(folder))}
        git clone --quiet {ROOT.as_uri()} clone
        ln -s {shlex.quote(str(ROOT / ".pypi"))} clone/.pypi
        meson setup clone/build clone --prefix "$PWD/prefix" --libdir lib \
            -Dtests=disabled -Doptimization=0 -Ddebug=false
        meson install -C clone/build""")
    shutil.rmtree(folder / "clone")
    return folder / "prefix"


@pytest.fixture
def installed(prefix):
    """The variables that a site's module would set."""
    return {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{prefix}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }


def test_what_is_installed(prefix):
    files = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}
    assert {
        name for name in files if ".so." not in name and not name.startswith("lib/mmd_dist/")
    } == {
        "bin/mmd_dist",
        "bin/mmd_dist-submit",
        "include/mmd_dist/mmd_dist.h",
        "lib/libmmd_dist.so",
        "lib/pkgconfig/mmd_dist.pc",
        "share/bash-completion/completions/mmd_dist.bash",
        "share/man/man1/mmd_dist.1",
    }


def test_only_the_public_api_is_exported(prefix):
    header = (prefix / "include/mmd_dist/mmd_dist.h").read_text()
    symbols = shell(f"nm -D --defined-only {prefix}/lib/libmmd_dist.so").splitlines()
    declared = set(re.findall(r"^MMD_DIST_API [^(]*?(\w+)\(", header, re.MULTILINE))
    assert {line.split()[-1] for line in symbols} == declared


def test_the_installed_submit_script_runs_the_main_job(installed, case_of):
    case = case_of("kmm")
    arguments = shlex.join(map(str, case.arguments))
    shell(f"mmd_dist-submit --scheduler mpirun --ranks 2 {arguments}", **installed)
    check_weights(case)


def through_parquet(run):
    Path("a.csv").write_text("x,y\n1,a\n2.5,b\n")
    run("mmd_dist convert a.csv --out a.parquet && mmd_dist convert a.parquet --out b.csv")
    assert Path("b.csv").read_text() == Path("a.csv").read_text()


def test_an_installed_copy_reads_parquet_wherever_it_is_moved(prefix):
    if not HAS_PARQUET:
        pytest.skip("needs libparquet")
    shutil.copytree(prefix, "moved", symlinks=True)
    through_parquet(lambda script: shell(f"PATH=$PWD/moved/bin:$PATH; {script}"))


def test_the_c_example(installed):
    flags = "-std=c99 -Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags --libs mmd_dist)"
    shell(f"mpicc {shlex.quote(str(EXAMPLES / 'weights.c'))} {flags} -o weights", **installed)
    before, after = figures_in(shell("mpirun -n 3 ./weights", **installed))
    assert after < before / 10


def test_the_python_example(installed):
    example = EXAMPLES / "sklearn_weights.py"
    commands = [line for line in example.read_text().splitlines() if line.startswith("mmd_dist ")]
    shell("\n".join(commands), **installed)
    unweighted, weighted = figures_in(shell(shlex.join([sys.executable, str(example), "data"])))
    assert weighted < 0.8 * unweighted


def test_a_sites_own_libraries_come_before_the_systems():
    """Stand-ins for a module's files point at the system's libraries, and add a mark."""
    Path("site").mkdir()
    for name, real in [
        ("hdf5", "hdf5-openmpi"),
        ("blas", "openblas"),
        ("grid", "scalapack-openmpi"),
    ]:
        if subprocess.run(["pkg-config", "--exists", real]).returncode:
            pytest.skip(f"needs {real}.pc")
        fields = f"Name: {name}\nDescription:\nVersion: 1\nRequires: {real}\n"
        Path(f"site/site-{name}.pc").write_text(f"{fields}Cflags: -DSITE_{name}\n")
    Path("site/mpicc").write_text(
        f'#!/bin/sh\n[ "$1" != --showme:compile ] || printf "%s " -DSITE_mpi\n'
        f'exec {shutil.which("mpicc")} "$@"\n'
    )
    Path("site/mpicc").chmod(0o755)
    shell(
        f"meson setup build {shlex.quote(str(ROOT))} -Dtests=disabled "
        "-Dhdf5=site-hdf5 -Dblas=site-blas -Dscalapack=site-grid",
        PATH=f"{Path('site').resolve()}:{os.environ['PATH']}",
        PKG_CONFIG_PATH=str(Path("site").resolve()),
    )
    marks = re.findall(r"-DSITE_(\w+)", Path("build/compile_commands.json").read_text())
    assert set(marks) == {"mpi", "hdf5", "blas", "grid"}


def test_the_debian_package(case_of, sandbox):
    require_repository()
    require("dh", "dpkg-buildpackage")
    shell(shlex.quote(str(ROOT / "mpi_launch" / "build_deb.sh")), DEB_BUILD_OPTIONS="noautodbgsym")
    case = case_of("kmm")
    # dpkg writes to layers that end with the sandbox.
    sandbox.shell("""
        for folder in etc usr var; do
            mkdir /run/$folder-changes /run/$folder-work
            mount -t overlay none /$folder \
                -o lowerdir=/$folder,upperdir=/run/$folder-changes,workdir=/run/$folder-work
        done
        dpkg --install --no-triggers mmd-dist_*.deb""")
    sandbox.shell(
        f"mount -t tmpfs none {shlex.quote(str(ROOT))}; PATH=/usr/bin:/bin {main_job(case)}"
    )
    check_weights(case)
    hidden = f"mount -t tmpfs none {shlex.quote(str(ROOT))}; PATH=/usr/bin:/bin"
    through_parquet(lambda script: sandbox.shell(f"{hidden}; {script}"))
    assert "mmd_dist.1" in sandbox.run("dpkg", "--listfiles", "mmd-dist")
