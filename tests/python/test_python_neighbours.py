"""The package beside other threads, forked children, and the other tasks of a launcher."""

import subprocess
from pathlib import Path

import pytest
from python_support import run_script, start_script

START = """
        import faulthandler, os, sys, warnings
        import mmd_dist, numpy as np

        faulthandler.dump_traceback_later(120, exit=True)
        warnings.simplefilter("ignore")
        x = np.random.default_rng(0).normal(size=(100, 2))
"""


def test_models_load_beside_matrix_products_and_children_of_a_busy_process_answer(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    run_script(f"""{START}
        import ctypes, multiprocessing, pickle, threading
        import pytest

        labelled = dict(target=x[:, 0], method="baseline", hidden=2, fail_on="never")
        model = mmd_dist.train(x, x, steps=1, **labelled)
        model.save("model.h5")
        expected, is_done = model.predict(x).tolist(), threading.Event()

        def multiply():
            square = np.ones((300, 300))
            while not is_done.is_set():
                assert (square @ square)[-1, -1] == 300

        # A fork hangs only now and then, so forks are also counted.
        forks = []
        handler = ctypes.CFUNCTYPE(None)(lambda: forks.append(1))
        assert ctypes.CDLL(None).__register_atfork(handler, None, None, None) == 0
        thread = threading.Thread(target=multiply)
        thread.start()
        for _ in range(5):
            for copy in [mmd_dist.load("model.h5"), pickle.loads(pickle.dumps(model))]:
                assert copy.predict(x).tolist() == expected
        is_done.set()
        thread.join()
        assert not forks

        def predict(model):
            return model.predict(x).tolist()

        def wait(phase, fraction):
            is_at_work.set()
            may_end.wait()

        is_at_work, may_end = threading.Event(), threading.Event()
        thread = threading.Thread(target=lambda: mmd_dist.mmd(x, x, progress=wait))
        thread.start()
        is_at_work.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            with pytest.raises(mmd_dist.RunError, match="forked while a call"):
                pool.map(predict, [model])
        may_end.set()
        thread.join()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map(predict, [model]) == [expected]
        assert len(forks) == 2
        """)


def test_a_plain_call_in_one_task_runs_alone_and_says_why_it_cannot_join_later():
    pytest.importorskip("mpi4py")
    output = run_script(
        f"""{START}
        if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
            print(mmd_dist.mmd(x, x).summary["ranks"])
            try:
                __import__("mpi4py.MPI")
            except ImportError as error:
                print(error)
        """,
        ranks=2,
    )
    assert output.startswith("1\n") and "before the first call" in output


def test_a_script_that_imports_mpi4py_later_has_all_ranks_and_its_threads_take_turns():
    pytest.importorskip("mpi4py")
    run_script(
        f"""{START}
        import threading, time

        assert mmd_dist.mmd(x, x).summary["ranks"] == 1
        from mpi4py import MPI

        def call(comm, delay):
            time.sleep(delay)
            ranks.append(mmd_dist.mmd(x, x, comm=comm).summary["ranks"])

        # Each rank's first thread is the other's second.
        world, ranks = MPI.COMM_WORLD, []
        threads = [
            threading.Thread(target=call, args=(world.Dup(), 0.2 * (number != world.rank)))
            for number in range(2)
        ]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert ranks == [2, 2]
        """,
        ranks=2,
    )


def test_a_failed_collective_ends_the_job_although_mpi4py_asks_for_a_return(monkeypatch):
    pytest.importorskip("mpi4py")
    Path("fault.c").write_text("""
        #include <mpi.h>
        int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                          MPI_Comm comm) {
            static int calls;
            return PMPI_Allreduce(in, out, ++calls == 1 ? -1 : count, type, op, comm);
        }""")
    subprocess.run(["mpicc", "-shared", "-fPIC", "fault.c", "-o", "fault.so"], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(Path("fault.so").resolve()))
    script = f"""{START}
        from mpi4py import MPI

        print("calling", flush=True)
        mmd_dist.mmd(x, x, comm=MPI.COMM_WORLD)
        print("returned", flush=True)
        """
    with start_script(script, ranks=2) as process:
        output, errors = process.communicate(timeout=300)
    assert "calling" in output and "returned" not in output
    assert process.returncode != 0 and "Traceback" not in errors
