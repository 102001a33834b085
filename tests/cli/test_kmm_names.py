"""Each option of kmm has one meaning, and typing a default changes nothing."""

import numpy as np
import pytest
from harness import refusal, run, stop_at_step, summary
from weights import GAUSSIAN, TABLES, shifted_tables, weigh

LEARNED = {
    "": "exact",
    "--method exact": "exact",
    "--method vfkmm": "vfkmm",
    "--method evfkmm": "evfkmm",
    "--sample-size 50": "evfkmm",
    "--samples 3": "evfkmm",
    "--shards 2": "evfkmm",
    "--eta 0.1": "evfkmm",
    "--solver iterative": "exact",
    "--compress off": "exact",
    "--bound 5 --tol 1e-3 --max-steps 200 --min-ess 0.1": "exact",
    "--kernel learned --sigma 2": "exact",
}
ONLY_GAUSSIAN = {
    "--ridge 1": "exact",
    "--epsilon 0": "exact",
    "--preset paper": "exact",
    "--solver ipm": "exact",
    "--compress on": "evfkmm",
    "--landmarks 20 --method evfkmm": "evfkmm",
    "--method landmark": "landmark",
    "--method ens": "ens",
    "--method ens-train": "ens-train",
}
IMPLY_GAUSSIAN = ONLY_GAUSSIAN | {"--sigma 2": "exact", "--ridge 1 --shards 2": "evfkmm"}
DEFAULTS = (
    "--method auto,--preset default,--solver auto,--compress auto,--sigma median,--bound 1000"
)
DEFAULTS += ",--min-ess 0,--seed 0"
PAIR = shifted_tables(120, 100)


@pytest.mark.parametrize("flags", LEARNED)
def test_a_method_that_has_a_learned_form_uses_it(flags):
    _, result = weigh(*PAIR, *flags.split())
    assert (result["kernel"], result["method"]) == ("learned", LEARNED[flags])
    assert result["terms"] and result["settings"]["kernel"] == "learned"
    assert result["kernel_implied_by"] is None


@pytest.mark.parametrize("flags", IMPLY_GAUSSIAN)
def test_a_setting_that_only_the_gaussian_has_implies_it(flags):
    weights, result = weigh(*PAIR, *flags.split())
    assert (result["kernel"], result["method"]) == ("gaussian", IMPLY_GAUSSIAN[flags])
    assert result["settings"]["kernel"] == "gaussian"
    assert result["kernel_implied_by"].split()[0] == flags.split()[0] and result["terms"] is None
    named_weights, named = weigh(*PAIR, *flags.split(), *GAUSSIAN)
    assert weights.tobytes() == named_weights.tobytes() and named["kernel_implied_by"] is None


@pytest.mark.parametrize(
    "flags, line",
    [
        ("", "Method: exact, learned kernel\n"),
        ("--kernel gaussian", "Method: exact, Gaussian kernel, ridge"),
        ("--ridge 2", "Method: exact, Gaussian kernel (implied by --ridge), ridge 2"),
    ],
)
def test_the_text_names_the_kernel_and_what_implied_it(flags, line):
    weigh(*PAIR)
    assert line in run("kmm", *TABLES, *flags.split()).stdout


@pytest.mark.parametrize("flags", ONLY_GAUSSIAN)
def test_such_a_setting_contradicts_the_learned_kernel(flags):
    weigh(*PAIR)
    message = refusal("kmm", *TABLES, "--kernel", "learned", *flags.split())
    assert flags.split()[0] in message and "use --kernel gaussian" in message


@pytest.mark.parametrize("beside", [(), GAUSSIAN, ("--shards", 2)])
def test_typing_a_default_changes_nothing(beside):
    expected, plain = weigh(*PAIR, *beside)
    resolved = f"--method {plain['method']} --kernel {plain['kernel']}"
    for flags in [*DEFAULTS.split(","), *([] if beside == GAUSSIAN else [resolved])]:
        weights, result = weigh(*PAIR, *beside, *flags.split())
        assert weights.tobytes() == expected.tobytes(), flags
        assert result["settings"] == plain["settings"], flags


@pytest.mark.parametrize(
    "flags, applying",
    [
        ("", "min_ess max_steps"),
        ("--method vfkmm", "sample_size samples max_steps"),
        ("--method evfkmm", "sample_size samples shards max_steps"),
        ("--kernel gaussian", "preset ridge epsilon solver"),
        ("--method ens --max-steps 9999", "preset ridge epsilon solver shards max_steps"),
        ("--method ens-train", "preset ridge epsilon sample_size samples compress"),
        ("--compress on", "preset ridge epsilon sample_size samples shards compress landmarks"),
        ("--method landmark", "preset ridge epsilon landmarks"),
    ],
)
def test_a_setting_that_does_not_apply_is_null(flags, applying):
    settings = weigh(*PAIR, *flags.split())[1]["settings"]
    always = "method kernel sigma bound tol seed scale max_levels"
    given = {key for key, value in settings.items() if value is not None}
    assert given == {*always.split(), *applying.split()}
    assert {"ridge", "epsilon", "solver", "preset", "compress", "landmarks"} <= set(settings)


@pytest.mark.parametrize("method", ["vfkmm", "evfkmm"])
def test_the_learned_sampled_methods_plan_stop_and_resume(method):
    flags = ("--method", method, "--sample-size", 100, "--samples", 600)
    expected, real = weigh(*shifted_tables(), *flags)
    dry = summary("kmm", *TABLES, *flags, "--dry-run", "--for-ranks", 8)
    assert dry["settings"] == real["settings"] and dry["estimate"]["seconds"] > 0
    stop_at_step(3, "kmm", *TABLES, *flags, "--checkpoint", "c.h5")
    weights, result = weigh(*shifted_tables(), *flags, "--checkpoint", "c.h5", ranks=2)
    assert result["resumed"] and np.array_equal(weights, expected)
