"""The verdict, on shifts that means do not show and on sound results that look odd."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from pages import read_page

PAIR = ["--train", "a.csv", "--test", "b.csv"]
five_seeds = pytest.mark.parametrize("random", range(5), indirect=True)


@pytest.fixture
def random(request):
    return np.random.default_rng(getattr(request, "param", 0))


def write(train, test):
    tables = pd.DataFrame(train), pd.DataFrame(test)
    for table, path in zip(tables, ("a.csv", "b.csv"), strict=True):
        table.to_csv(path, index=False)
    return tables


def noise(random, rows, columns):
    return {f"u{i}": random.normal(size=rows).round(4) for i in range(columns)}


def weigh(*flags):
    result = summary("kmm", *PAIR, "--out", "w.csv", *flags)
    return result, pd.read_csv("w.csv").weight.to_numpy()


def judge(weights, *flags, **options):
    pd.DataFrame({"weight": weights}).to_csv("given.csv", index=False)
    return summary("mmd", *PAIR, "--weights", "given.csv", "--landmarks", 64, *flags, **options)


def grade(result, check=None):
    verdict = result["verdict"]
    return {c["name"]: c["grade"] for c in verdict["checks"]}[check] if check else verdict["grade"]


def column(result, name):
    return next(c for c in result["columns"] if c["name"] == name)


def support_warnings(result):
    return [w for w in result["warnings"] if "training support" in w]


@five_seeds
def test_a_gap_inside_a_range_is_unsupported(random):
    x = random.uniform(0, 10, 9000)
    write(
        {"x": x[np.abs(x - 5) > 1.5][:3000], **noise(random, 3000, 6)},
        {"x": random.uniform(0, 10, 3000), **noise(random, 3000, 6)},
    )
    result = summary("kmm", *PAIR)
    assert result["support"]["share_unsupported"] == pytest.approx(0.3, abs=0.03)
    assert "gap in the training values of 'x'" in support_warnings(result)[0]
    assert grade(result) == grade(result, "Overlap") == "poor"


@five_seeds
def test_a_change_of_spread_leads_the_columns(random):
    train, _ = write(
        *({"x": random.normal(0, sd, 2000), **noise(random, 2000, 29)} for sd in (1, 0.3))
    )
    result, weights = weigh()
    assert result["columns"][0]["name"] == "x" and "alike" not in result["verdict"]["headline"]
    assert np.sqrt(np.cov(train.x, aweights=weights)) == pytest.approx(0.3, abs=0.04)
    assert grade(result, "Distributions") == "good"
    left_at_0_7 = judge(np.exp(-(train.x**2) / 2))
    assert (grade(left_at_0_7, "Balance"), grade(left_at_0_7)) == ("good", "poor")


@five_seeds
def test_a_category_is_judged_by_all_its_levels(random):
    p = np.r_[np.full(25, 4.0), np.ones(25)] / 125
    train, test = write(
        *(
            {"state": [f"S{k}" for k in random.choice(50, 1000, p=q)], **noise(random, 1000, 5)}
            for q in (p, p[::-1])
        )
    )
    is_late, wanted = (table.state.str[1:].astype(int) >= 25 for table in (train, test))
    result, weights = weigh()
    lacking = 1 - test.state.isin(train.state).mean()
    assert np.average(is_late, weights=weights) == pytest.approx(wanted.mean(), abs=0.03 + lacking)
    assert grade(result) != "poor"
    assert grade(judge(np.where(is_late, 0.48 / 0.2, 0.52 / 0.8)), "Distributions") != "good"


@five_seeds
def test_pooled_levels_that_training_lacks_are_unsupported(random):
    write(
        *(
            {"code": [f"{c}{k}" for k in random.integers(0, 400, 2000)], **noise(random, 2000, 1)}
            for c in "AB"
        )
    )
    assert "'code'" in summary("kmm", *PAIR)["verdict"]["headline"]
    result = summary("kmm", *PAIR, "--keep", "code")
    assert result["support"]["share_unsupported"] == pytest.approx(1) and grade(result) == "poor"
    assert support_warnings(result)[0].startswith("100% ")


def test_many_rare_levels_are_no_shift(random):
    write(*({"zip": [f"z{k}" for k in random.integers(0, 2500, 2000)]} for _ in "ab"))
    result = summary("mmd", *PAIR)
    assert result["columns"][0]["distance"] > 0.5 and grade(result) == "good"


@five_seeds
def test_float32_against_float64_is_no_shift(random):
    table = pd.DataFrame({"rate": random.choice([0.1, 0.2, 0.3], 500), "fixed": 0.1})
    write(
        *(table.astype(kind).astype("f8").assign(**noise(random, 500, 1)) for kind in ("f8", "f4"))
    )
    weighed, tested = summary("kmm", *PAIR), summary("mmd", *PAIR, "--permutations", 199)
    assert grade(weighed) == "good" and "already alike" in weighed["verdict"]["headline"]
    assert weighed["warnings"] == [] and weighed["support"]["share_unsupported"] < 0.02
    for name in ("rate", "fixed"):
        assert max(column(tested, name)[key] for key in ("distance", "shift")) < 1e-5
    assert min(tested["p_value"], tested["p_combined"]) > 0.01


def test_rounding_is_no_lack_of_overlap(random):
    write(
        {"age": random.uniform(20, 30, 2000).round(), "third": random.integers(1, 3, 2000) / 3},
        {
            "age": random.uniform(19.5, 30.5, 2000),
            "third": random.choice([0.333333, 0.666667], 2000),
        },
    )
    result = summary("mmd", *PAIR)
    assert result["support"]["share_unsupported"] < 0.02
    assert column(result, "third")["distance"] < 0.05


@five_seeds
def test_a_row_with_copies_in_the_training_table_is_not_remote(random):
    write(*(pd.DataFrame((random.random((30000, 5)) < p) * 1).add_prefix("b") for p in (0.2, 0.5)))
    result = summary("kmm", *PAIR, "--seed", random.integers(100))
    assert result["support"]["share_unsupported"] == 0 and not support_warnings(result)


@five_seeds
def test_a_code_for_missing_cells_is_named_and_hides_no_shift(random):
    write(
        *(
            {
                "x": np.where(np.arange(2000) < 300, -9999, random.normal(mean, 10, 2000)),
                **noise(random, 2000, 2),
            }
            for mean in (50, 60)
        )
    )
    result = summary("mmd", *PAIR, "--permutations", 99)
    assert result["columns"][0]["name"] == "x" and result["p_combined"] <= 0.05
    assert result["verdict"]["headline"] == "The tables differ."
    [warning] = result["warnings"]
    assert "'x'" in warning and "-9999" in warning
    assert summary("mmd", *PAIR, "--na=-9999")["warnings"] == []


@five_seeds
def test_effective_rows_are_judged_against_the_test_table_too(random):
    train, _ = write(
        *(
            {"x": random.normal(mean, sd, rows), **noise(random, rows, 3)}
            for rows, mean, sd in ((16000, 0, 1), (185, 2.2, 0.45))
        )
    )
    true_weights = np.exp(train.x**2 / 2 - ((train.x - 2.2) / 0.45) ** 2 / 2)
    assert grade(judge(true_weights), "Effective sample size") == "good"
    result = summary("kmm", *PAIR)
    assert 185 < result["ess"] < 0.1 * 16000
    assert grade(result, "Effective sample size") == "good" and grade(result) != "poor"
    assert not [warning for warning in result["warnings"] if "noisy" in warning]
    assert grade(judge(true_weights * (np.arange(16000) < 800)), "Effective sample size") == "poor"


def test_the_advised_min_ess_is_just_enough(random):
    write({"x": random.normal(size=8000)}, {"x": random.normal(2.2, 0.35, 400)})
    noisy = summary("kmm", *PAIR)
    assert grade(noisy, "Effective sample size") != "good"
    share = re.search(r"--min-ess ([\d.]+)", str(noisy["verdict"]))[1]
    assert 399 <= summary("kmm", *PAIR, "--min-ess", share)["ess"] < 440
    assert "Warnings" not in [check["name"] for check in noisy["verdict"]["checks"]]


def test_a_shift_counts_by_the_rows_that_it_rests_on(random):
    def table(mean, share, present):
        lab = np.where(np.arange(6000) < present, random.normal(mean, 1, 6000), np.nan)
        return {"lab": lab, "kind": np.where(np.arange(6000) < 6000 * share, "rare", "usual")}

    write(table(0, 0.001, 200), table(0.3, 0.011, 200))
    slight = summary("mmd", *PAIR, "--landmarks", 16)
    assert min(c["shift"] for c in slight["columns"]) > 0.1 and grade(slight, "Columns") == "good"
    for shifted in (table(0.3, 0.001, 4000), table(0, 0.025, 4000)):
        write(table(0, 0.001, 4000), shifted)
        assert grade(summary("mmd", *PAIR, "--landmarks", 16), "Columns") == "caution"


def test_thousands_of_columns_give_no_gap_in_support_by_chance(random):
    for name in "ab":
        np.save(name, random.normal(size=(100, 12000)).astype("f4"))
    result = summary("mmd", "--train", "a.npy", "--test", "b.npy")
    assert grade(result, "Overlap") == "good" and result["support"]["share_unsupported"] < 0.2


def test_the_check_of_warnings_quotes_one_that_calls_for_action(random):
    write(*({"unit": ["mA", other] * 150, **noise(random, 300, 1)} for other in ("MA", "V")))
    checks = {c["name"]: c["text"] for c in summary("mmd", *PAIR)["verdict"]["checks"]}
    assert "'unit' has the levels" in checks["Warnings"]


def labelled(random, rows=600):
    table = pd.DataFrame(noise(random, rows, 3))
    return table.assign(y=table.u0 + random.normal(0, 0.1, rows))


@five_seeds
def test_a_note_does_not_lower_the_grade(random):
    write(labelled(random), labelled(random))
    flags = ("--target", "y", "--method", "mask", "--steps", 100, "--out", "m.h5")
    result = summary("train", *PAIR, *flags, "--fail-on", "caution")
    assert "nothing is masked" in result["warnings"][0] and grade(result) == "good"


@five_seeds
def test_predict_names_a_column_whose_units_have_changed(random):
    _, test = write(noise(random, 400, 3), pd.DataFrame(noise(random, 400, 3)) + 0.3)
    scale = random.choice(["standard", "minmax", "none"])
    run("kmm", *PAIR, "--method", "landmark", "--save-model", "m.h5", "--scale", scale)
    flags = ("predict", "--model", "m.h5", "--data", "new.csv")
    pd.DataFrame(noise(random, 400, 3)).to_csv("new.csv", index=False)
    assert summary(*flags)["warnings"] == []
    test.assign(u1=100 * test.u1).to_csv("new.csv", index=False)
    assert "column 'u1' lies far outside" in summary(*flags)["warnings"][-1]


@pytest.mark.parametrize("names", [["u1", "u4"], ["u0", "u2", "u5"]])
def test_columns_that_shift_only_together_are_found(random, names):
    table = pd.DataFrame(noise(random, 5000, 8))
    odds = np.exp(1.5 * np.tanh(2 * table[names]).prod(axis=1))
    is_test = random.random(5000) < odds / (1 + odds)
    write(table[~is_test], table[is_test])
    uniform = judge(np.ones((~is_test).sum()))
    assert sorted(uniform["interactions"][0]["columns"]) == names
    assert grade(uniform, "Distributions") == "good" and grade(uniform, "Interactions") == "poor"
    assert grade(judge(odds[~is_test]), "Interactions") == "good"


def kolmogorov_smirnov(a, u, b, v):
    order = np.argsort(np.r_[a, b])
    gaps = np.cumsum(np.r_[u / u.sum(), -v / v.sum()][order])
    return np.abs(gaps[np.r_[np.diff(np.r_[a, b][order]) > 0, True]]).max()


def total_variation(a, u, b, v):
    p, q = (
        pd.Series(w / w.sum()).groupby(x.fillna("").to_numpy()).sum() for x, w in ((a, u), (b, v))
    )
    return p.sub(q, fill_value=0).abs().sum() / 2


def mixed_table(random, rows, shift):
    return pd.DataFrame(
        {
            "x": random.normal(0, 1 + shift, rows),
            "count": random.poisson(3 + shift, rows),
            "kind": pd.Series(random.geometric(0.03 + 0.02 * shift, rows))
            .map("k{}".format)
            .mask(random.random(rows) < 0.1),
            "own": random.gamma(2, 1, rows) * (random.random(rows) < 0.9),
        }
    )


@pytest.mark.parametrize(("rows", "tolerance"), [(900, 1e-5), (50000, 0.015)])
def test_distances_follow_the_weights_of_both_tables(random, rows, tolerance):
    train, test = write(mixed_table(random, rows, 0), mixed_table(random, 700, 1))
    fitted = train.own.to_numpy() * np.exp(train.x.to_numpy() / 2)
    flags = ("--train-weights", "own", "--test-weights", "own", "--max-levels", 10)
    result = judge(fitted, *flags)
    for key, u in (("distance", train.own.to_numpy()), ("weighted_distance", fitted)):
        for name in ("x", "count", "kind"):
            measure = total_variation if name == "kind" else kolmogorov_smirnov
            expected = measure(train[name], u, test[name], test.own.to_numpy())
            assert column(result, name)[key] == pytest.approx(expected, abs=tolerance)
    deviations = [np.sqrt(np.cov(t.x, aweights=t.own, ddof=0)) for t in (train, test)]
    assert column(result, "x")["deviation_ratio"] == pytest.approx(deviations[1] / deviations[0])
    distances = [c["distance"] for c in result["columns"]]
    assert distances == sorted(distances, reverse=True)

    on_three = judge(fitted, *flags, ranks=3)
    for key in ("verdict", "interactions", "support"):
        assert on_three[key] == result[key]


def test_overlap_follows_the_weights_of_both_tables(random):
    x, y = random.uniform(0, 10, (2, 2000))
    write({"x": x, "own": x < 8}, {"x": y, "own": np.where(y > 8, 2, 1)})
    result = summary("mmd", *PAIR, "--train-weights", "own", "--test-weights", "own")
    assert result["support"]["share_unsupported"] == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize(
    "command",
    [
        ["kmm", "--out", "out.csv"],
        ["mmd", "--permutations", 39],
        ["train", "--steps", 30, "--method", "hybrid", "--out", "out.h5"],
        ["train", "--steps", 30, "--method", "weighted", "--out", "out.h5"],
        ["mask", "--masker", "sampled", "--copies", 1, "--out", "out.csv"],
    ],
)
def test_text_json_and_page_give_one_verdict(random, command):
    test = labelled(random)
    write(labelled(random), test.assign(u1=(2 * test.u1).mask(test.u2 > 0.5)))
    command = [*command, *PAIR, "--target", "y"]
    verdict = summary(*command)["verdict"]
    text = " ".join(run(*command, "--report", "report.html").stdout.split())
    page = read_page()
    assert f"Verdict: {verdict['grade']}. {verdict['headline']}" in text
    assert page.find("h1")[0].text == verdict["headline"]
    [box] = page.find("div", "verdict")
    assert box.attributes["class"] == f"verdict {verdict['grade']}"
    for check, item in zip(verdict["checks"], box.find("li"), strict=True):
        assert f"{check['grade']} {check['name']} {check['text']}" in text
        assert item.attributes["class"] == check["grade"]
        assert item.find("span")[0].text.replace("'", "") == check["text"].replace("'", "")
    assert "how the label follows" in box.text and verdict["blind_spot"] in text


def test_fail_on_sets_the_exit_code_after_the_outputs_are_written(random):
    write(noise(random, 300, 2), pd.DataFrame(noise(random, 300, 2)) + 0.5)
    assert grade(summary("mmd", *PAIR, "--fail-on", "poor")) == "caution"
    assert grade(summary("mmd", *PAIR, "--fail-on", "caution", code=3)) == "caution"
    write(noise(random, 300, 2), pd.DataFrame(noise(random, 300, 2)) + 9)
    flags = ("--out", "w.csv", "--report", "report.html", "--fail-on", "caution")
    failed = run("kmm", *PAIR, *flags, code=3, ranks=2)
    assert failed.stderr.count("the verdict is poor") == 1 and "Verdict: poor" in failed.stdout
    assert Path("w.csv").exists() and Path("report.html").exists()
    assert "caution|poor" in refusal("kmm", *PAIR, "--fail-on", "always")


def test_a_poor_verdict_stops_a_pipeline_by_default(random):
    write(noise(random, 300, 2), pd.DataFrame(noise(random, 300, 2)) + 9)
    failed = run("kmm", *PAIR, "--out", "w.csv", code=3)
    assert "--fail-on never" in failed.stderr and len(pd.read_csv("w.csv")) == 300
    assert grade(summary("kmm", *PAIR, "--fail-on", "never", code=0)) == "poor"
    assert grade(summary("mmd", *PAIR, code=0)) == "poor"
    assert grade(summary("mmd", *PAIR, "--fail-on", "poor", code=3)) == "poor"
