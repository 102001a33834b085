"""--by: the study again within each group, on teams of ranks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from scipy.special import expit

PAIR = ["--train", "a.csv", "--test", "b.csv"]
BY = [*PAIR, "--by", "site", "--outcome", "y"]
SHIFTS = {"east": 0.5, "north": -0.5, "west": 0.0}


def people(random, sizes, shifts=None):
    site = random.permutation(np.repeat(list(sizes), list(sizes.values())))
    x = random.normal(size=len(site)) + [(shifts or {}).get(name, 0) for name in site]
    frame = pd.DataFrame({"site": site, "x": x, "z": random.normal(size=len(site))})
    return frame.assign(y=2 * x + 3 * (site == "east") + random.normal(size=len(site)))


def write(sizes=None, test_sizes=None, shifts=SHIFTS):
    random = np.random.default_rng(0)
    sizes = sizes or {"east": 500, "north": 400, "west": 300}
    a, b = people(random, sizes), people(random, test_sizes or sizes, shifts).drop(columns="y")
    return save(a, b)


def save(a, b):
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)
    return a, b


def weigh(*flags, **options):
    found = summary("kmm", *flags, "--out", "w.csv", **options)
    return found, pd.read_csv("w.csv", float_precision="round_trip")


def by_name(found):
    return {group["name"]: group for group in found["groups"]}


def test_each_group_is_weighed_as_its_own_tables_would_be():
    a, b = write()
    plain, expected = weigh(*PAIR, "--outcome", "y")
    found, weights = weigh(*BY)
    assert weights.weight.equals(expected.weight) and found["estimates"] == plain["estimates"]
    assert list(by_name(found)) == list(SHIFTS) and found["verdict"]["grade"] == "good"
    for name, group in by_name(found).items():
        rows, wanted, w = a[a.site == name], b[b.site == name], weights.group_weight[a.site == name]
        assert (group["n_train"], group["n_test"]) == (len(rows), len(wanted))
        assert w.mean() == pytest.approx(1) and group["verdict"]["grade"] == "good"
        assert group["ess"] == pytest.approx(w.sum() ** 2 / (w**2).sum())
        gap = abs(np.average(rows.x, weights=w) - wanted.x.mean())
        (column,) = [c for c in group["columns"] if c["name"] == "x"]
        deviation = np.sqrt((rows.x.var(ddof=0) + wanted.x.var(ddof=0)) / 2)
        assert gap < 0.1 and column["weighted_shift"] == pytest.approx(gap / deviation, abs=1e-4)
        (mean,) = group["estimates"]
        assert mean["unweighted"] == pytest.approx(rows.y.mean())
        assert (
            abs(mean["estimate"] - 2 * SHIFTS[name] - 3 * (name == "east")) < 3 * mean["se"] < 0.5
        )
    save(a[a.site == "east"], b[b.site == "east"])
    alone = weigh(*PAIR, "--outcome", "y", "--drop", "site")[1].weight
    assert np.mean((alone.to_numpy() - weights.group_weight[a.site == "east"]) ** 2) < 0.003


def test_teams_give_the_bits_of_one_rank_in_memory_or_streamed():
    # On three ranks, the first group gets two of them, and the others one each.
    a, b = write({"east": 5000, "north": 400, "west": 300, "south": 200, "tiny": 3})
    save(a.assign(who=a.index // 2, w=1 + a.z.abs()), b)
    flags = [*BY, "--cluster", "who", "--train-weights", "w"]
    expected, weights = weigh(*flags)
    for more, ranks in (([], 3), (["--memory", "1G"], 2)):
        found, again = weigh(*flags, *more, ranks=ranks)
        assert again.equals(weights) and found["groups"] == expected["groups"]


def test_groups_that_cannot_be_weighed_are_reported_and_stop_nothing():
    sizes = {"east": 300, "few": 4, "old": 20}
    a, b = write(sizes, {"east": 300, "few": 20, "new": 5})
    save(a.assign(site=a.site.mask(a.index == 0)), b.assign(site=b.site.str.upper()))
    found, weights = weigh(*BY, "--drop", "site", code=0)
    groups = by_name(found)
    assert list(groups) == sorted(["east", "few", "NEW", "old"])
    for name, why in (
        ("few", "too small"),
        ("NEW", "training table has no"),
        ("old", "test table"),
    ):
        assert why in groups[name]["verdict"]["headline"] and not groups[name]["is_weighted"]
        assert groups[name]["ess"] is None and groups[name]["estimates"] == []
    assert np.array_equal(weights.group_weight > 0, (a.site == "east") & (a.index > 0))
    assert found["verdict"]["grade"] == "caution" and "could not be" in found["verdict"]["headline"]
    assert any("missing in 1 row" in warning for warning in found["warnings"])


def test_a_group_that_its_options_do_not_fit_is_reported():
    write({"east": 200, "west": 200}, {"east": 200, "west": 12})
    found, weights = weigh(*BY, "--method", "ens", "--shards", 15, ranks=2)
    assert "--shards 15" in by_name(found)["west"]["verdict"]["headline"]
    assert (weights.group_weight == 0).sum() >= 200 and by_name(found)["east"]["is_weighted"]


@pytest.mark.parametrize(("rows", "grade"), [(30, "caution"), (900, "poor")])
def test_the_verdict_is_not_good_while_a_group_is_wrong(rows, grade):
    # The groups trade places, which the tables as a whole do not show.
    random = np.random.default_rng(0)
    sizes = {"east": rows, "north": rows, "west": 900}
    save(
        people(random, sizes, {"east": 3, "north": -3}),
        people(random, sizes, {"east": -3, "north": 3}).drop(columns="y"),
    )
    assert summary("kmm", *PAIR, "--drop", "site,y")["verdict"]["grade"] == "good"
    found = summary("kmm", *BY, "--drop", "site")
    assert found["verdict"]["grade"] == grade
    assert [g["verdict"]["grade"] for g in found["groups"]] == ["poor", "poor", "good"]
    assert found["groups"][0]["verdict"]["checks"][0]["grade"] == "poor"


@pytest.mark.parametrize("arms", [2, 3])
def test_each_group_has_its_own_effects(arms):
    random = np.random.default_rng(1)
    a = people(random, {"east": 900, "west": 700, "thin": 25})
    a["t"] = np.where(random.random(len(a)) < expit(a.x), random.integers(1, arms, len(a)), 0)
    a.loc[a.site == "thin", "t"] = 0
    a["y"] += a.t * np.where(a.site == "east", 1, -1)
    a.to_csv("a.csv", index=False)
    flags = ["--data", "a.csv", "--treatment", "t", "--by", "site", "--outcome", "y"]
    found, weights = weigh(*flags)
    assert "the arm '1' has no rows" in by_name(found)["thin"]["verdict"]["headline"]
    for name, sign in (("east", 1), ("west", -1)):
        group = by_name(found)[name]
        assert len(group["estimates"]) == arms - 1
        for arm, effect in enumerate(group["estimates"], 1):
            assert abs(effect["estimate"] - sign * arm) < 3 * effect["se"] < 0.9
        sizes = [arm["rows"] for arm in group["treatment"]["arms"]]
        assert sizes == list(a[a.site == name].t.value_counts().sort_index())
    again, on_two = weigh(*flags, ranks=2)
    assert on_two.equals(weights) and again["groups"] == found["groups"]


def test_counted_cells_give_the_groups_of_their_rows():
    a, b = write()
    a, b = (frame.drop(columns="z").assign(x=(frame.x > 0) * 1) for frame in (a, b))
    save(a, b)
    expected = summary("kmm", *BY)
    save(a, b.value_counts().rename("n").reset_index())
    found = summary("kmm", *BY, "--test-counts", "n")
    for group, of_rows in zip(found["groups"], expected["groups"], strict=True):
        assert group["n_test"] == 2 and group["ess"] == pytest.approx(of_rows["ess"], rel=0.03)
        (mean,), (wanted,) = group["estimates"], of_rows["estimates"]
        assert mean["estimate"] == pytest.approx(wanted["estimate"], abs=0.3 * wanted["se"])
        assert mean["se"] == pytest.approx(wanted["se"], rel=0.1)


@pytest.mark.parametrize(("east", "steps"), [(500, (1, 1)), (17000, (2,))])
def test_a_stopped_job_continues_on_other_ranks(east, steps):
    a, b = write({"east": east, "north": 400, "west": 300})
    expected, weights = weigh(*BY)
    flags = [*BY, "--checkpoint", "c.h5"]
    for step in steps:
        stop_at_step(step, "kmm", *flags)
    save(a.assign(y=-a.y), b)
    assert "outcomes" in refusal("kmm", *flags)
    save(a, b)
    found, again = weigh(*flags, ranks=2)
    assert found["resumed"] and again.equals(weights) and found["groups"] == expected["groups"]


def test_a_dry_run_counts_the_groups_and_the_ranks():
    write({f"g{i}": 50 for i in range(16)})
    seconds = [
        summary("kmm", *BY, "--dry-run", "--for-ranks", ranks)["estimate"]["phases"]["groups"][
            "seconds"
        ]
        for ranks in (1, 16)
    ]
    assert seconds[0] > 4 * seconds[1] > 0


@pytest.mark.parametrize("out", ["w.csv", "w.h5"])
def test_the_weights_file_is_read_back_with_its_ids(out):
    a, b = write()
    save(a.assign(key=a.index), b)
    run("kmm", *BY, "--id", "key", "--out", out)
    flags = ["mmd", *PAIR, "--drop", "y,key", "--weights", out]
    assert summary(*flags)["weighted"]
    save(a.assign(key=a.index)[::-1], b)
    assert "key" in refusal(*flags)


def test_the_summary_and_the_page_show_the_groups_and_keep_their_names_as_text():
    name = "<img src=x>"
    write({"east": 200, name: 100, "few": 3})
    text = run("kmm", *BY, "--report", "r.html").stdout
    assert "y, in each group" in text and "none: it is too small" in text
    page = Path("r.html").read_text()
    assert name not in page and "&lt;img src=x&gt;" in page
    assert page.count('class="forest"') == 1 and "Not weighed" in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*PAIR, "--by", "sites"], "'site'"),
        ([*PAIR, "--by", "y"], "b.csv"),
        (["--data", "a.csv", "--treatment", "site", "--by", "site"], "is the treatment"),
        (["--train", "a.csv", "--margins", "b.csv", "--by", "site"], "--test-counts"),
    ],
)
def test_mistakes_get_one_message(flags, message):
    write()
    assert message in refusal("kmm", *flags)
