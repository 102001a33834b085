"""Calls with `jobs`, held against the same calls in this process."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from processes import descendants, is_running, wait_until
from python_support import PACKAGE_FOLDER, pair, run_script, saved_pair, start_script, substance

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
ENDLESS = {"target": "y", "method": "baseline", "steps": 10**11, "jobs": 2}


def assert_same_weights(train, test, jobs=3, **keywords):
    alone, shared = (
        mmd_dist.kmm(train, test, jobs=count, fail_on="never", **keywords) for count in (1, jobs)
    )
    assert shared.summary["ranks"] == jobs
    assert type(shared.weights) is type(alone.weights) and np.ptp(np.array(alone.weights)) > 0.1
    np.testing.assert_array_equal(shared.weights, alone.weights)
    assert shared.summary["warnings"] == alone.summary["warnings"]
    return shared


def test_frames_paths_and_arrays():
    train, test = saved_pair()
    result = assert_same_weights(train, test, target="y")
    assert result.weights.index.equals(train.index) and "<svg" in result.report
    assert_same_weights("train.csv", test, target="y", train_weights=np.arange(300.0) % 3 + 1)
    numbers = ["age", "visits"]
    assert_same_weights(train[numbers].to_numpy("f4"), test[numbers].to_numpy("i2"))


def test_rows_that_are_left_out_and_groups():
    train, test = pair(900)
    train = pd.concat([train[:400], train[:1].reindex(["empty"]), train[400:]])
    result = assert_same_weights(train, test, target="y", by="city", empty_rows="skip")
    assert result.weights["empty"] == 0 and result.group_weights.index.equals(train.index)


def arrow_table(frame):
    """Every layout of Arrow that the library reads, and two that it does not."""
    pa, compute = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.compute")
    table = pa.Table.from_pandas(frame.drop(columns="y"), preserve_index=False)
    long_names = pa.array(
        [None if v == 0 else f"more than twelve bytes {v % 3}" for v in frame.visits]
    )
    columns = {
        "coded": long_names.dictionary_encode(),
        "viewed": long_names.cast(pa.string_view()),
        "large": long_names.cast(pa.large_string()),
        "runs": compute.run_end_encode(pa.array(np.arange(len(frame)) // 7 % 3)),
        "exact": pa.array(frame.age.round()).cast(pa.decimal128(9, 2)),
        "lists": pa.array([[1, 2]] * len(frame)),
        "pairs": pa.array([{"a": 1}] * len(frame)),
    }
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table


@pytest.mark.parametrize("form", ["whole", "slices", "structs", "pandas", "polars"])
def test_arrow_tables_in_batches_and_slices(form):
    pa = pytest.importorskip("pyarrow")

    def reshaped(table):
        batches = table.slice(13).to_batches(max_chunksize=37)
        plain = table.drop_columns(["runs", "viewed"]).slice(13)
        return {
            "whole": lambda: table,
            "slices": lambda: pa.Table.from_batches([batches[0].slice(0, 0), *batches]),
            "structs": lambda: table.to_struct_array().slice(13),
            "pandas": lambda: plain.to_pandas(types_mapper=pd.ArrowDtype),
            "polars": lambda: pytest.importorskip("polars").from_arrow(plain).slice(5),
        }[form]()

    train, test = (reshaped(arrow_table(frame)) for frame in pair())
    assert_same_weights(train, test, drop=["lists", "pairs"])
    with pytest.raises(mmd_dist.InputError, match="lists"):
        mmd_dist.kmm(train, test, jobs=2)


def test_more_jobs_than_rows_of_margins():
    margins = pd.DataFrame({"column": ["age"], "level": [None], "value": [44.0]})
    train = pair()[0]
    weights = mmd_dist.kmm(train, margins=margins, jobs=3).weights
    assert np.average(train.age, weights=weights) == pytest.approx(44)


def test_models_masks_and_windows():
    train, test = pair()
    alone, shared = (
        mmd_dist.train(train, test, target="y", arch="trees", jobs=jobs) for jobs in (1, 2)
    )
    pd.testing.assert_series_equal(shared.predict(test, jobs=3), alone.predict(test))
    alone, shared = (mmd_dist.mask(train, test, target="y", copies=2, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(shared.table, alone.table)
    alone, shared = (mmd_dist.monitor(train, test, window_rows=50, jobs=jobs) for jobs in (1, 2))
    assert substance(shared.summary["windows"]) == substance(alone.summary["windows"])


def test_errors_warnings_and_verdicts_reach_the_caller(capfd):
    train, test = pair()
    with pytest.raises(mmd_dist.InputError, match="<train>.*'z'|'z'.*<train>"):
        mmd_dist.kmm(train, test, target="z", jobs=2)
    with pytest.warns(mmd_dist.ShiftWarning, match="row") as caught:
        mmd_dist.kmm(train.assign(row=range(300)), test.assign(row=range(300, 550)), jobs=2)
    assert {warning.filename for warning in caught} == {__file__}
    with pytest.raises(mmd_dist.VerdictError) as rejected:
        mmd_dist.kmm(train, test.assign(age=test.age + 60), jobs=2)
    assert len(rejected.value.result.weights) == 300
    assert capfd.readouterr().out == "" and not descendants(os.getpid())


@pytest.mark.parametrize("jobs", [0, -2, 1.5, "two", True, 1025])
def test_a_bad_count_is_refused(jobs):
    with pytest.raises(mmd_dist.InputError, match="jobs must be a whole number"):
        mmd_dist.kmm(*pair(), jobs=jobs)


def test_threads_run_their_jobs_side_by_side():
    train, test = pair()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda jobs: mmd_dist.kmm(train, test, jobs=jobs), [2, -1, 1]))
    assert all(result.weights.equals(results[2].weights) for result in results)


def test_an_exception_in_a_callback_saves_the_checkpoint():
    def interrupt(phase, fraction):
        if phase == "train":
            raise TimeoutError

    with pytest.raises(TimeoutError):
        mmd_dist.train(*pair(), **ENDLESS, checkpoint="state.h5", progress=interrupt)
    assert os.path.exists("state.h5") and not descendants(os.getpid())


def test_a_rank_that_is_killed_is_an_error_and_no_hang():
    def kill_a_rank(phase, fraction):
        if not killed:
            killed.append(descendants(os.getpid())[-1])
            os.kill(killed[0], signal.SIGKILL)

    killed = []
    with pytest.raises(mmd_dist.RunError, match="ended without a result"):
        mmd_dist.train(*pair(), **ENDLESS, progress=kill_a_rank)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_ranks_end_with_their_caller(ending):
    script = f"""
        import mmd_dist
        from python_support import pair

        mmd_dist.train(*pair(), **{ENDLESS}, progress=lambda *_: print(flush=True))
        """
    heed_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start_script(script, **heed_ctrl_c) as process:
        try:
            assert process.stdout.readline()
            ranks = descendants(process.pid)
            process.send_signal(ending)
            process.communicate(timeout=60)
        finally:
            process.kill()
    assert len(ranks) >= 3
    wait_until(lambda: not any(map(is_running, ranks)))


def test_modules_in_the_working_folder_do_not_reach_the_ranks():
    run_script("""
        import os, pathlib, mmd_dist
        from python_support import pair

        os.mkdir("work")
        os.chdir("work")
        pathlib.Path("pickle.py").write_text("raise SystemExit")
        assert mmd_dist.kmm(*pair(), jobs=2).summary["ranks"] == 2
        """)


def test_the_package_is_also_the_command_which_needs_no_pandas():
    words = [sys.executable, "-X", "importtime", "-m", "mmd_dist", "--version"]
    env = os.environ | {"PYTHONPATH": str(PACKAGE_FOLDER)}
    done = subprocess.run(words, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"mmd_dist {mmd_dist.__version__} ")
    assert "mmd_dist._errors" in done.stderr and "numpy" not in done.stderr
    assert set(mmd_dist.__all__) < set(dir(mmd_dist))
