"""Kernel sums beside OpenBLAS's sgemm, on one core."""

import subprocess

from harness import BUILD

subprocess.run(["ninja", "-C", BUILD, "tests/bench_kernel"], check=True, capture_output=True)
subprocess.run([BUILD / "tests" / "bench_kernel"], check=True)
