"""The wheel that run.sh built: in a bare tree, and beside this machine's Open MPI."""

import json
import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ONE_NODE, PROGRAM, mpirun, run
from processes import descendants, network_sockets

TRIAL = Path(os.environ["MMD_DIST_WHEEL_TRIAL"])
(WHEEL,) = TRIAL.glob("*.whl")
BESIDE, BARE = TRIAL / "beside" / "bin", TRIAL / "bare"
SYSROOT = Path(f"{BUILD}-wheel/environment/x86_64-conda-linux-gnu/sysroot")
EVERY_JOB = Path(__file__).with_name("every_job.py")
# Of the root mean square gap. Another BLAS changes last bits, and a network's training grows those.
TOLERANCES = {"weights": 1e-5, "forecasts": 1e-9, "trees": 1e-9, "blend": 0.05}


def output_of(*words, **options):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    for side, shift in ("train", 0), ("test", 0.4):
        frame = pd.DataFrame({"x": random.normal(shift, 1, 1200), "z": random.normal(0, 1, 1200)})
        frame["city"] = random.choice(["Oslo", "Åre", "Lima"], 1200)
        frame["score"] = frame.x**2 + (frame.city == "Åre")
        frame["y"] = frame.score + random.normal(0, 0.3, 1200)
        frame.loc[random.random(1200) < 0.1, "z"] = np.nan
        frame.round(3).to_csv(folder / f"{side}.csv", index=False)
        for ending in "parquet", "h5":
            run("convert", folder / f"{side}.csv", "--out", folder / f"{side}.{ending}")
    return folder


@pytest.fixture(scope="module")
def of_source(tables, tmp_path_factory):
    env = os.environ | {"PYTHONPATH": str(BUILD / "src" / "python")}
    work = tmp_path_factory.mktemp("source")
    return json.loads(output_of(sys.executable, EVERY_JOB, tables, work, PROGRAM, env=env))


def assert_same(results, of_source):
    assert results.keys() == of_source.keys() and len(results) == 12
    for job, result in results.items():
        for name, tolerance in TOLERANCES.items():
            assert np.ptp(result[name]) > 50 * tolerance
            gap = np.sqrt(np.mean(np.subtract(result[name], of_source[job][name]) ** 2))
            assert gap < tolerance, (job, name)


def in_bare_tree(*words, folders):
    """With glibc 2.28, a Python and the folders, but no other file, no /dev/shm and no network."""
    tree = Path("tree").resolve()
    binds = {SYSROOT / "lib64": "/lib64", "/proc": "/proc", **{f: f for f in (BARE, *folders)}}
    for place in (*binds.values(), "/dev", "/tmp"):
        Path(f"{tree}{place}").mkdir(parents=True, exist_ok=True)
    (tree / "dev/null").touch()
    binds["/dev/null"] = "/dev/null"
    mounts = "".join(f"mount --bind '{real}' '{tree}{place}'; " for real, place in binds.items())
    script = f"{mounts} exec env -i $(command -v chroot) '{tree}' \"$@\""
    return output_of("unshare", "--mount", "--net", "sh", "-ec", script, "sh", *words)


def test_a_bare_tree_gives_the_results_of_the_source_build(tables, of_source):
    folders, python = [tables, EVERY_JOB.parent, Path("work").resolve()], BARE / "bin/python"
    folders[2].mkdir()
    glibc = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert in_bare_tree(python, "-c", glibc, folders=[]) == "glibc 2.28\n"
    words = [python, EVERY_JOB, tables, folders[2], BARE / "bin/mmd_dist"]
    assert_same(json.loads(in_bare_tree(*words, folders=folders)), of_source)


def test_beside_open_mpi_it_gives_the_results_of_the_source_build(tables, of_source):
    """Settings that would break the site's libraries do not reach the wheel's."""
    env = os.environ | {"OMPI_MCA_pml": "absent", "MPIR_CVAR_NEMESIS_NETMOD": "absent"}
    env |= {"PMI_FD": "99", "LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu"}
    words = [BESIDE / "python", EVERY_JOB, tables, ".", BESIDE / "mmd_dist"]
    assert_same(json.loads(output_of(*words, env=env)), of_source)


@pytest.mark.parametrize("is_first", [True, False])
def test_the_sites_mpi_works_on_in_the_same_processes(tables, is_first):
    Path("script.py").write_text(
        textwrap.dedent(f"""
        import ctypes, sys
        import mmd_dist

        def weigh(**keywords):
            pair = "{tables}/train.h5", "{tables}/test.parquet"
            return mmd_dist.kmm(*pair, target="y", solver="ipm", sigma=1, **keywords).weights.std()

        before = weigh() if {is_first} else None
        for name in "mpi", "openblas", "scalapack-openmpi", "hdf5_openmpi":
            ctypes.CDLL("lib" + name + ".so", ctypes.RTLD_GLOBAL)
        from mpi4py import MPI

        spread = weigh()
        assert before in (None, spread) and abs(weigh(jobs=2) - spread) < 1e-6
        assert MPI.COMM_WORLD.allgather(spread) == [spread] * 2
        try:
            weigh(comm=MPI.COMM_WORLD)
        except mmd_dist.InputError as error:
            print(error)
        """)
    )
    printed = output_of(*mpirun(2), BESIDE / "python", "script.py", env=os.environ | ONE_NODE)
    assert printed.count("from the wheel") == 2


def test_it_installs_one_command_and_hides_none():
    own = {file.name for file in BESIDE.iterdir() if not re.match("(?i)python|activate", file.name)}
    assert own == {"mmd_dist"}
    tops = {name.split("/")[0] for name in zipfile.ZipFile(WHEEL).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"mmd_dist"}


def test_no_process_opens_a_port(tables):
    script = f"""
        import mmd_dist
        pair = "{tables}/train.csv", "{tables}/test.csv"
        mmd_dist.kmm(*pair)
        mmd_dist.train(*pair, target="y", steps=10**11, jobs=2,
                       progress=lambda *_: print(flush=True))
        """
    with subprocess.Popen(
        [BESIDE / "python", "-c", textwrap.dedent(script)], stdout=subprocess.PIPE
    ) as job:
        try:
            assert job.stdout.readline()
            processes = [job.pid, *descendants(job.pid)]
            assert len(processes) == 4 and not any(map(network_sockets, processes))
        finally:
            job.kill()


def test_auditwheel_agrees_with_the_tag_and_nothing_but_glibc_is_needed():
    env = os.environ | {"PYTHONPATH": str(TRIAL / "auditwheel")}
    report = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", WHEEL, env=env).split())
    assert WHEEL.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    assert 'platform tag: "manylinux_2_28_x86_64"' in report
    (package,) = BESIDE.parent.glob("lib/*/site-packages/mmd_dist")
    listing = output_of("ldd", *package.glob("*.so"), *package.glob("mmd_dist*"))
    needed = set(re.findall(r"^\t(\S+) =>", listing, re.MULTILINE))
    of_machine = {name.partition(".")[0] for name in needed if not name.startswith("mmd_dist_")}
    assert len(needed) > 15 and of_machine <= {"libc", "libm", "libdl", "librt", "libpthread"}


def test_it_is_small_and_has_a_licence_for_each_library():
    assert WHEEL.stat().st_size < 60e6
    names = zipfile.ZipFile(WHEEL).namelist()
    licences = " ".join(name.partition("/licenses/")[2] for name in names)
    packages = {"parquet": "arrow", "gcc_s": "gcc", "quadmath": "gcc", "sz": "aec", "z": "zlib"}
    libraries = re.findall(
        r"libs/mmd_dist_lib([a-z8_+]+?)(?:16|p-r.*)?\.so", " ".join(names).replace(" ", "\n")
    )
    assert {"mpi", "openblas", "parquet", "stdc++"} < set(libraries)
    assert not [name for name in (*libraries, "hdf5") if packages.get(name, name) not in licences]
