"""The package as a guest in the interpreter: signals, threads, memory and damaged files."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import mmd_dist
import numpy as np
import pytest
from harness import ONE_NODE, command_line
from python_support import pair, run_script, start_script

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
ENDLESS = {"target": "y", "steps": 10**11}


def test_long_work_shows_progress_and_ctrl_c_stops_it():
    script = f"""
        import mmd_dist._progress, warnings
        from python_support import pair

        warnings.simplefilter("ignore")
        mmd_dist._progress.SECONDS_BEFORE_FIRST_LINE = 0.1
        try:
            mmd_dist.train(*pair(), **{ENDLESS})
        except KeyboardInterrupt:
            print(len(mmd_dist.kmm(*pair()).weights))
        """
    heed_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start_script(script, **heed_ctrl_c) as process:
        try:
            line = process.stderr.readline()
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert line.startswith("mmd_dist: train") and "%" in line
    assert (output, process.returncode) == ("300\n", 0)


def test_an_exception_in_a_callback_saves_the_checkpoint():
    def interrupt(phase, fraction):
        if phase == "train":
            raise TimeoutError

    keywords = {"target": "y", "steps": 1500, "checkpoint": "state.h5", "method": "repr"}
    with pytest.raises(TimeoutError):
        mmd_dist.train(*pair(), **keywords, progress=interrupt)
    assert mmd_dist.train(*pair(), **keywords).summary["resumed"]


def test_other_threads_run_meanwhile():
    """The counting thread is given no turn by the callback, which never waits."""
    count, is_done = [0], threading.Event()

    def keep_counting():
        while not is_done.wait(0.001):
            count[0] += 1

    def look(phase, fraction):
        seen.append(count[0])
        if len(seen) == 8:
            raise TimeoutError

    seen = []
    thread = threading.Thread(target=keep_counting)
    thread.start()
    with pytest.raises(TimeoutError):
        try:
            mmd_dist.train(*pair(), **ENDLESS, progress=look)
        finally:
            is_done.set()
    thread.join()
    assert seen[-1] - seen[0] > 2 * len(seen)


def test_threads_take_turns_and_a_callback_cannot_call_back():
    train, test = pair(100)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: mmd_dist.kmm(train, test, solver="ipm"), range(6)))
    assert all(result.weights.equals(results[0].weights) for result in results)
    with pytest.raises(mmd_dist.InputError, match="one at a time"):
        mmd_dist.train(train, test, **ENDLESS, progress=lambda *_: mmd_dist.kmm(train, test))


def test_the_process_can_still_start_mpirun_and_workers():
    command = command_line("--version", ranks=2)
    assert subprocess.run(command, env=os.environ | ONE_NODE, capture_output=True).returncode == 0
    run_script(f"""
        import multiprocessing, subprocess, sys
        import mmd_dist
        from python_support import pair

        def count(_):
            return len(mmd_dist.kmm(*pair(100)).weights)

        before = subprocess.check_output("env")
        assert count(0) == 100 and "mpi4py" not in sys.modules
        assert subprocess.check_output("env") == before
        subprocess.run({command}, check=True)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(count, range(2)) == [100, 100]
        """)


def test_a_thousand_calls_leak_nothing(monkeypatch):
    # malloc counts the freed blocks in this cache as used.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    output = run_script("""
        import contextlib, ctypes, gc, os, sys, warnings
        import mmd_dist
        from python_support import pair

        class Heap(ctypes.Structure):
            _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped f g used i j".split()]

        def holdings():
            sys._clear_type_cache()
            gc.collect()
            libc = ctypes.CDLL(None)
            libc.mallinfo2.restype = Heap
            heap = libc.mallinfo2()
            return heap.used + heap.mapped, sys.getallocatedblocks(), len(os.listdir("/dev/fd"))

        warnings.simplefilter("ignore")
        train, test = (frame[["age", "city", "y"]] for frame in pair(70))
        x = train[["age", "y"]].to_numpy()

        judged = {"fail_on": "never"}
        plain = judged | {"keep_report": False}

        def twenty_calls():
            model = mmd_dist.train(train, test, target="y", steps=1, hidden=2, **plain)
            mmd_dist.kmm(train, test, solver="ipm", **judged)
            with contextlib.suppress(mmd_dist.VerdictError):
                mmd_dist.kmm(x, x + 1)
            mmd_dist.mask(train, test, masker="random", copies=1, **plain)
            for _ in range(4):
                model.predict(test)
                mmd_dist.kmm(x, x + 1, kernel="gaussian", **plain)
                mmd_dist.mmd(x, x + 1, keep_report=False)
                with contextlib.suppress(mmd_dist.InputError):
                    mmd_dist.kmm(x, x, target="absent")

        for _ in range(5):
            for _ in range(10):
                twenty_calls()
            print(*holdings())
        """)
    # A cache grows now and then. A leak adds ten blocks of 32 bytes or more to every stretch.
    heap_bytes, objects, descriptors = np.diff(np.loadtxt(output.splitlines()), axis=0).min(axis=0)
    assert heap_bytes < 320 and objects < 10 and descriptors <= 0, output


def test_damaged_hdf5_files_do_not_end_the_interpreter():
    """Damage to the heap of strings crashes HDF5 1.10, or sends it into an endless loop."""
    train, test = pair(80)
    mmd_dist.train(train, test, target="y", steps=1, hidden=2, fail_on="never").save("model.h5")
    with h5py.File("table.h5", "w") as file:
        file["age"] = train.age.to_numpy()
        file["city"] = train.city.to_numpy(object)
    for name in ("model", "table"):
        content = np.fromfile(f"{name}.h5", np.uint8)
        heap = content.tobytes().index(b"GCOL")
        for number, offset in enumerate([8, 14, 17, 27, 30]):
            damaged = content.copy()
            damaged[heap + offset] ^= 0x7F
            damaged.tofile(f"{name}{number}.h5")
    output = run_script("""
        import mmd_dist

        for number in range(5):
            for call, paths in [(mmd_dist.load, ["model"]), (mmd_dist.mmd, ["table"] * 2)]:
                try:
                    call(*(f"{path}{number}.h5" for path in paths))
                except mmd_dist.InputError as error:
                    print(error)
        """)
    assert output.count("damaged") >= 4
    if h5py.version.hdf5_version_tuple < (1, 12):
        assert "crashed or stalled" in output
