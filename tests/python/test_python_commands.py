"""The Python functions against the program, and against the C API."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import mmd_dist
import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ONE_NODE, ROOT, launcher, refusal, summary
from production import DAYS, MODEL, days, save
from python_support import pair, run_script, saved_pair, substance

pytestmark = pytest.mark.filterwarnings("ignore::mmd_dist.ShiftWarning")
FILES = ["--train", "train.csv", "--test", "test.csv"]


def read(path):
    return pd.read_csv(path, float_precision="round_trip")


def from_c(ranks, *words):
    command = [*launcher(ranks), BUILD / "tests" / "run_from_c", *words]
    printed = subprocess.check_output(command, env=os.environ | ONE_NODE, stdin=subprocess.DEVNULL)
    return json.loads(printed), np.concatenate([np.fromfile(f"values.{r}") for r in range(ranks)])


def test_python_c_and_the_program_agree_on_one_rank():
    train, test = saved_pair()
    expected = summary("kmm", *FILES, "--target", "y", "--out", "w.csv")
    c_summary, c_weights = from_c(1, "kmm", "train", "train.csv", "test", "test.csv", "target", "y")
    result = mmd_dist.kmm(train, test, target="y")
    assert substance(result.summary) == substance(c_summary) == substance(expected)
    assert result.weights.tolist() == c_weights.tolist() == read("w.csv").weight.tolist()
    assert result.weights.index.equals(train.index)
    assert list(result.balance.index) == [column["name"] for column in expected["columns"]]
    assert result.balance.loc["age", "value_test"] == pytest.approx(test.age.mean(), rel=1e-5)
    assert mmd_dist.kmm("train.csv", "test.csv", target="y").weights.tolist() == c_weights.tolist()


def test_python_c_and_the_program_agree_on_three_ranks():
    pytest.importorskip("mpi4py")
    train, test = saved_pair()
    expected = summary("kmm", *FILES, "--target", "y", "--out", "w.csv", ranks=3)
    c_summary, c_weights = from_c(3, "kmm", "train", "train.csv", "test", "test.csv", "target", "y")
    run_script(
        """
        import pickle, sys, types
        import mmd_dist, pytest
        from mpi4py import MPI
        from python_support import pair

        comm = MPI.COMM_WORLD
        train, test = pair()
        own = train.iloc[[slice(0, 0), slice(0, 20), slice(20, None)][comm.rank]]
        own_test = test.iloc[[slice(0, 200), slice(200, None), slice(0, 0)][comm.rank]]
        result = mmd_dist.kmm(own, own_test, target="y", comm=comm)
        model = mmd_dist.train(own, own_test, target="y", steps=20, comm=comm)
        masked = mmd_dist.mask(own, own_test, masker="random", copies=1, comm=comm).table
        found = comm.gather((result.weights, model.predict(own, comm=comm), masked))
        if comm.rank == 0:
            pickle.dump((result.summary, model, *zip(*found)), open("found.pickle", "wb"))

        # One rank's mistake is every rank's exception.
        for odd in [{"seed": 5}, {"sede": 5}, {"test": object()}]:
            with pytest.raises(mmd_dist.InputError):
                mmd_dist.kmm(own, **{"test": own_test} | (odd if comm.rank == 1 else {}), comm=comm)
        MPI.Get_library_version = lambda: "MPICH Version: 4.0.2"
        with pytest.raises(mmd_dist.InputError, match="another MPI library"):
            mmd_dist.kmm(own, own_test, comm=comm)
        """,
        ranks=3,
    )
    with open("found.pickle", "rb") as file:
        found, model, weights, predictions, masked = pickle.load(file)
    assert substance(found) == substance(c_summary) == substance(expected)
    assert pd.concat(weights).tolist() == c_weights.tolist() == read("w.csv").weight.tolist()
    assert pd.concat(weights).index.equals(train.index)
    np.testing.assert_allclose(c_weights, mmd_dist.kmm(train, test, target="y").weights, atol=1e-3)
    np.testing.assert_allclose(pd.concat(predictions), model.predict(train), rtol=1e-5)
    alone = mmd_dist.mask(train, test, masker="random", copies=1).table
    pd.testing.assert_frame_equal(pd.concat(masked), alone, check_dtype=False)


def test_mmd_takes_weights_as_an_array():
    train, test = saved_pair()
    weights = mmd_dist.kmm(train, test, drop=["y"], out="w.csv").weights
    for keywords, flags in [
        ({"permutations": 19, "sigma": np.array([1, 2.5])}, "--permutations 19 --sigma 1,2.5"),
        ({"weights": weights}, "--weights w.csv"),
        ({"weights": weights.tolist()}, "--weights w.csv"),
    ]:
        found = mmd_dist.mmd(train, test, **keywords).summary
        expected = summary("mmd", *FILES, *flags.split())
        found.pop("weights", None), expected.pop("weights", None)
        assert substance(found) == substance(expected)
    with pytest.raises(mmd_dist.InputError, match="another order"):
        mmd_dist.mmd(train, test, weights=weights.sort_index())


def test_row_weights_come_from_a_column_a_series_or_an_array():
    train, test = pair()
    counts = 1 + np.arange(len(test)) % 3 * (test.age > 45)
    by_name = mmd_dist.kmm(train, test.assign(WT=counts), test_weights="WT", target="y")
    by_series = mmd_dist.kmm(
        train, test.assign(WT=counts), test_weights=counts.rename("WT"), target=train.y
    )
    by_array = mmd_dist.kmm(train, test, test_weights=counts.to_numpy(), target="y")
    assert by_name.weights.equals(by_series.weights) and by_name.weights.equals(by_array.weights)
    assert substance(by_name.summary) == substance(by_series.summary)
    plain = mmd_dist.kmm(train, test, target="y").weights
    assert np.average(train.age, weights=by_name.weights) > np.average(train.age, weights=plain) + 1


def test_a_model_is_the_programs_and_survives_saving_and_pickling():
    train, test = saved_pair()
    flags = "--target y --steps 40 --method repr --lambda 1 --no-guard --hidden 8,4"
    expected = summary("train", *FILES, *flags.split(), "--out", "theirs.h5")
    model = mmd_dist.train(
        train, test, target="y", steps=40, method="repr", lambda_=1, no_guard=True, hidden=(8, 4)
    )
    assert substance(model.summary) == substance(expected)
    model.save("ours.h5")
    scored = summary("predict", "--model", "ours.h5", "--data", "test.csv", "--out", "p.csv")
    for copy in [model, mmd_dist.load("theirs.h5"), pickle.loads(pickle.dumps(model))]:
        assert copy.predict(test.drop(columns="y")).tolist() == read("p.csv").prediction.tolist()
    assert model.predict(test).index.equals(test.index)
    assert model.evaluate(test) == scored["metrics"]
    assert model.evaluate(test.drop(columns="y"), target=test.y.to_numpy()) == scored["metrics"]


@pytest.mark.parametrize("labels", [["old", "young"], [7, -1], [True, False], [0.5, 2.0]])
def test_classes_come_back_in_their_own_type(labels):
    train, test = (frame.assign(y=np.where(frame.age > 42, *labels)) for frame in pair())
    model = mmd_dist.train(train, test, target="y", method="baseline", steps=100)
    predicted, probabilities = model.predict(test), model.predict_proba(test)
    assert (predicted == test.y).mean() > 0.85
    assert predicted.dtype.kind == test.y.dtype.kind
    assert probabilities.idxmax(axis=1).tolist() == predicted.tolist()
    lines = test.to_csv(index=False).splitlines()
    Path("gap.csv").write_text("\n".join([*lines[:2], "," * (test.shape[1] - 1), *lines[2:]]))
    assert model.predict("gap.csv").tolist() == [predicted.iloc[0], None, *predicted.iloc[1:]]


def test_a_model_of_weights_weighs_new_rows():
    train, test = pair()
    result = mmd_dist.kmm(train, test, target="y", method="landmark", save_model="w.h5")
    np.testing.assert_allclose(mmd_dist.load("w.h5").predict(train), result.weights, atol=1e-3)


def test_masked_copies_are_those_of_the_file():
    train, test = saved_pair()
    test = test.convert_dtypes()
    test.loc[::3, ["visits", "city", "joined", "member"]] = None
    keywords = {"target": "y", "masker": "sampled", "copies": 2, "keep_original": True}
    copies = mmd_dist.mask(train, test, **keywords).table
    assert mmd_dist.mask(train, test, **keywords, out="copies.csv").hidden is None
    written = read("copies.csv")
    assert list(copies.columns) == list(written.columns)
    assert (copies.isna().to_numpy() == written.isna().to_numpy()).all()
    assert copies.city.isna().mean() > 0.1
    assert copies.source_row.tolist() == written.source_row.tolist()
    assert copies.visits.dropna().tolist() == written.visits.dropna().tolist()
    assert [copies[name].dtype.kind for name in ("visits", "joined", "member")] == ["i", "M", "b"]


def test_images_train_and_are_masked():
    images = np.random.default_rng(0).integers(0, 256, (40, 8, 8), np.uint8)
    labels = np.arange(40) % 2
    model = mmd_dist.train(images, images, target=labels, method="baseline", steps=2)
    assert model.summary["settings"]["arch"] == "cnn"
    assert model.predict_proba(images).shape == (40, 2)
    copies = mmd_dist.mask(images, images, masker="erase", copies=1).table
    assert 0 < np.isnan(copies).mean() < 0.5
    assert (copies == images)[~np.isnan(copies)].all()


def test_errors_and_warnings_are_the_programs():
    train, test = saved_pair()
    for keywords in [{"target": "agge"}, {"bound": -1}, {"method": "evfkm"}, {"out": "test.csv"}]:
        flags = [word for name, value in keywords.items() for word in (f"--{name}", value)]
        with pytest.raises(ValueError) as caught:
            mmd_dist.kmm("train.csv", "test.csv", **keywords)
        assert f"mmd_dist: error: {caught.value}" == refusal("kmm", *FILES, *flags)
    with pytest.raises(mmd_dist.InputError, match="did you mean ridge"):
        mmd_dist.kmm(train, test, rigde=1)
    with pytest.warns(mmd_dist.ShiftWarning) as caught:
        result = mmd_dist.kmm(train, test.assign(age=test.age + 500), fail_on="never")
    assert [str(warning.message) for warning in caught] == result.summary["warnings"]
    assert caught[0].filename == __file__


def test_a_dry_run_gives_only_a_summary():
    result = mmd_dist.kmm(*pair(), dry_run=True)
    assert result.weights is None and result.summary["estimate"]["seconds"] > 0


def test_every_flag_is_a_keyword_in_the_docstring():
    assert all(f"{name} (" in mmd_dist.train.__doc__ for name in ("no_guard", "seed", "na"))


def test_the_notebook_runs_and_shows_a_report():
    pytest.importorskip("IPython")
    output = run_script(f"""
        import json
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance()
        for cell in json.load(open({str(ROOT / "docs/examples/notebook.ipynb")!r}))["cells"]:
            if cell["cell_type"] == "code":
                outcome = shell.run_cell("".join(cell["source"]))
                outcome.raise_error()
                shell.display_formatter.active_types = ["text/html"]
                print(shell.display_formatter.format(outcome.result)[0].get("text/html", ""))
        print("gain", shell.user_ns["errors"]["plain"] / shell.user_ns["errors"]["weighted"])
        """)
    assert "<iframe srcdoc" in output and "Balance by column" in output
    assert float(output.split()[-1]) > 1.5


def test_monitor_gives_the_programs_windows_in_python_and_in_c():
    train, test = days(0, 20, 4)
    save(train, test)
    expected = summary("monitor", *FILES, *DAYS, *MODEL)["windows"]
    result = mmd_dist.monitor(train, test, windows="at:day", target="y", score="p")
    assert result.summary["windows"] == expected and "All windows" in result.report
    assert list(result.windows.index) == [window["name"] for window in expected]
    assert list(result.windows.auc_low) == [w["metrics"]["auc"]["low"] for w in expected]
    settings = [word.removeprefix("--") for word in (*FILES, *DAYS, *MODEL)]
    assert from_c(2, "monitor", *settings)[0]["windows"] == expected
    indexed = (rows.set_index("at") for rows in (train, test))
    by_index = mmd_dist.monitor(*indexed, windows="at:day", target="y", score="p")
    assert by_index.summary["windows"] == expected
    with pytest.raises(mmd_dist.VerdictError):
        mmd_dist.monitor(train, test.assign(b=9), fail_on="caution")
    with pytest.raises(mmd_dist.InputError, match="score takes a column's name"):
        mmd_dist.monitor(train, test, target="y", score=train.p)
