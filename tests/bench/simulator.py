"""Builds the program's own sources for SimGrid's SMPI, and runs them on a simulated cluster."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ROOT

FOLDER = BUILD / "simgrid"
PROGRAM = FOLDER / "mmd_dist"
SUPPORT = Path(__file__).parent / "simgrid"
# Parallel HDF5 is bound to a real MPI. The program does not use MPI-IO, so the serial one serves.
PACKAGES = "hdf5-serial jansson zlib libdeflate libutf8proc libpng openblas lapacke popt"
LEFT_OUT = ("src/python/", "src/cli/manual.c", "src/cli/process/blas_threads.c")
LEFT_OUT += ("src/store/h5_trial_main.c", "src/cli/launch/main.c", "src/cli/launch/bundled/")


def flags_of_the_real_build():
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in entries if entry["file"].endswith("cli/main.c"))
    return [word for word in command.split() if word.lstrip("'")[:2] in ("-D", "-f", "-O", "-s")]


def build():
    if not shutil.which("smpicc"):
        sys.exit("this benchmark needs Debian's libsimgrid-dev and libhdf5-dev, or their like")
    # A stale real program would differ from the simulated one for no fault of either.
    subprocess.run(["ninja", "-j2", "--quiet", "-C", BUILD, "program"], check=True)
    includes, libraries = (
        subprocess.check_output(["pkg-config", option, *PACKAGES.split()], text=True).strip()
        for option in ("--cflags", "--libs")
    )
    folders = (ROOT / "src", ROOT / "include", BUILD / "src")
    flags = [*flags_of_the_real_build(), includes, *(f"-I{folder}" for folder in folders)]
    # smpicc would otherwise redirect free(), also for memory that a library allocated.
    flags += ["-DSMPI_NO_OVERRIDE_MALLOC", "-fno-semantic-interposition", "-w"]
    sources = [path.relative_to(ROOT) for path in (*ROOT.glob("src/**/*.c"), *SUPPORT.glob("*.c"))]
    sources = sorted(source for source in sources if not str(source).startswith(LEFT_OUT))
    lines = [
        f"rule cc\n command = smpicc {' '.join(flags)} -MMD -MF $out.d -c $in -o $out",
        " depfile = $out.d\n deps = gcc",
        f"rule link\n command = smpicc $in -o $out -Wl,-Bsymbolic {libraries} -lm",
        *(f"build {source}.o: cc {ROOT / source}" for source in sources),
        f"build {PROGRAM.name}: link " + " ".join(f"{source}.o" for source in sources),
    ]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "build.ninja").write_text("\n".join(lines) + "\n")
    subprocess.run(["ninja", "-j2", "--quiet", "-C", FOLDER], check=True, stdout=sys.stderr)


def simulate(*arguments, ranks, heap_bytes=0, settings=()):
    """The summary, in simulated seconds. It gains "host_seconds", which the simulation cost."""
    launcher = ["smpirun", "-np", ranks, "-platform", SUPPORT / "cluster.xml", *settings]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [*launcher, "--log=root.thres:error", PROGRAM, *arguments, "--json", "--quiet"]
    output = subprocess.check_output(
        list(map(str, words)),
        stdin=subprocess.DEVNULL,
        env=os.environ | {"WARM_HEAP_BYTES": str(heap_bytes)},
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output) | {"host_seconds": sum(after[:2]) - sum(before[:2])}
