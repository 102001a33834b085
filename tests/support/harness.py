"""Runs the built program as a user would. Shared by the tests and the benchmarks."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MMD_DIST_BUILD", ROOT / "build")).resolve()
# tests/wheel/run.sh names the folder into which it installed the wheel.
WHEEL_SITE = os.environ.get("MMD_DIST_WHEEL_SITE")
PROGRAM = (Path(WHEEL_SITE, "mmd_dist") if WHEEL_SITE else BUILD / "src") / "mmd_dist"
WITH_FAULTS = BUILD / "tests" / "mmd_dist_with_faults"
HAS_PARQUET = (BUILD / "src/table/parquet/mmd_dist_parquet.so").exists()
IS_SANITIZED = PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes()
# CI sets it, so that no test but those of the public data can go unrun there.
SKIPS_NOTHING = bool(os.environ.get("MMD_DIST_SKIP_NOTHING"))
DATA = Path(os.environ.get("MMD_DIST_DATA", ROOT.parent / "shared" / "data"))

ONE_NODE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_ess_singleton_isolated": "1",
    # mpirun otherwise sleeps a second or two after any non-zero exit.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_orte_execute_quiet": "1",
    # The same for Open MPI 5, whose launcher has settings of its own.
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_prte_execute_quiet": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def mpirun(ranks):
    # The search for PCI devices is half the cost of starting a job. ONE_NODE lacks these settings,
    # so that a lone process runs with the program's own.
    return ["env", "HWLOC_COMPONENTS=-linuxio", "HWLOC_PLUGINS_PATH=", "mpirun", "-n", str(ranks)]


def launcher(ranks):
    if WHEEL_SITE and ranks > 1:
        return [str(PROGRAM.with_name("mmd_dist_launch")), str(ranks), "/usr/bin/env"]
    return mpirun(ranks) if ranks > 1 else []


def command_line(*arguments, ranks=1, wrapper=()):
    return [*launcher(ranks), *wrapper, str(PROGRAM), *map(str, arguments)]


# A poor verdict exits with 3, after writing its outputs.
COMPLETE = (0, 3)


def run(*arguments, ranks=1, code=COMPLETE, env=None, timeout=600, wrapper=(), **options):
    """Returns the finished process, after checking its exit code unless `code` is None."""
    result = subprocess.run(
        command_line(*arguments, ranks=ranks, wrapper=wrapper),
        env=os.environ | ONE_NODE | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    # Open MPI 5's launcher adds its notice after a non-zero exit even when told to be quiet.
    notice = r"-{70,}\n\w+ detected that one.*?-{70,}\n"
    result.stderr = re.sub(notice, "", result.stderr, flags=re.S)
    allowed = code if code is COMPLETE and "--fail-on" not in arguments else ()
    expected = 0 if code is COMPLETE else code
    assert result.returncode in allowed or expected in (None, result.returncode), (
        f"exit {result.returncode}: {result.stderr}"
    )
    return result


def summary(*arguments, **options):
    return json.loads(run(*arguments, "--json", "--quiet", **options).stdout)


def refusal(*arguments, code=2, **options):
    """Returns the error message, after checking that there is exactly one."""
    result = run(*arguments, code=code, **options)
    errors = [line for line in result.stderr.splitlines() if line.startswith("mmd_dist: error: ")]
    assert len(errors) == 1, result.stderr
    assert result.stdout == ""
    return errors[0]


def stop_at_step(step, *arguments):
    """Runs a job that is sent SIGUSR1 at that unit of work, however quick the machine is."""
    env = os.environ | ONE_NODE | {"MMD_DIST_FAULT": f"0 step {step} stop"}
    result = subprocess.run([WITH_FAULTS, *map(str, arguments)], env=env, capture_output=True)
    assert result.returncode == 75, result.stderr
