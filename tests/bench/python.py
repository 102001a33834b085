"""Times kmm on data frames of 2 million x 16, beside the program on the same rows in HDF5.

Arguments are further options, as NAME=VALUE; `test_rows` and `repeats` are this script's own.
"""

import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from harness import BUILD, summary

sys.path.insert(0, str(BUILD / "src" / "python"))
import mmd_dist  # noqa: E402

ROWS, COLUMNS = 2_000_000, 16


def memory(field):
    return 1024 * int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0])


def time_program(paths, options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    start = time.perf_counter()
    found = summary("kmm", "--train", paths[0], "--test", paths[1], *flags)
    return time.perf_counter() - start, found["peak_bytes_per_rank"], found["ess"]


def time_call(frames, options):
    """The memory is what the call adds to that of the process, which already holds the frames."""
    Path("/proc/self/clear_refs").write_text("5")
    before, start = memory("VmRSS"), time.perf_counter()
    result = mmd_dist.kmm(*frames, progress=False, **options)
    return time.perf_counter() - start, memory("VmHWM") - before, result.summary["ess"]


def main():
    options = dict(argument.split("=") for argument in sys.argv[1:])
    test_rows, repeats = int(options.pop("test_rows", ROWS)), int(options.pop("repeats", 5))
    random = np.random.default_rng(0)
    arrays = [random.standard_normal((rows, COLUMNS), np.float32) for rows in (ROWS, test_rows)]
    arrays[1][:, :3] += 0.3
    frames = [pd.DataFrame(array) for array in arrays]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("train.h5", "test.h5")]
        for path, array in zip(paths, arrays, strict=True):
            with h5py.File(path, "w") as file:
                file["data"] = array
        runs = [(time_program(paths, options), time_call(frames, options)) for _ in range(repeats)]
    program, call = (min(side) for side in zip(*runs, strict=True))
    data = sum(array.nbytes for array in arrays)
    assert program[2] == call[2], "the weights differ"
    print(f"pandas {pd.__version__}; {data / 1e6:.0f} MB of float32; the best of {repeats}")
    print(f"program on HDF5   {program[0]:6.2f} s, {program[1] / 1e6:5.0f} MB at its peak")
    print(f"call on frames    {call[0]:6.2f} s, {call[1] / 1e6:5.0f} MB more at its peak")
    print(
        f"time ratio {call[0] / program[0]:.2f}; extra copies {(call[1] - program[1]) / data:.2f}"
    )


if __name__ == "__main__":
    main()
