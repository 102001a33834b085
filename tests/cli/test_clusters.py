"""Repeated rows and clusters count once, and the repeats of independent draws all count."""

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, stop_at_step, summary
from weights import TABLES, read_weights, write_matrix

PAIR = ("--train", "a.csv", "--test", "b.csv")
PARQUET_JOB = ("mmd", "--train", "a.parquet", "--test", "b.parquet", "--landmarks", 4)


def customers(random, rows, shift):
    x, z = random.normal(shift, size=rows), random.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "side": random.choice(["east", "west"], rows)})


def pair(seed=0, rows=500, shift=0.6):
    random = np.random.default_rng(seed)
    return customers(random, rows, 0), customers(random, rows, shift)


def copies(table, count=10):
    return pd.concat([table] * count)


def orders(table, count=5):
    rows = table.loc[table.index.repeat(count)]
    random = np.random.default_rng(int(1e6 * abs(table.x.iloc[0])))
    return rows.assign(amount=random.normal(size=len(rows)))


def write(a, b):
    a.to_csv("a.csv", index=False)
    b.to_csv("b.csv", index=False)


def weigh(a, b, *flags, **options):
    write(a, b)
    result = summary("kmm", *PAIR, "--out", "weights.h5", *flags, **options)
    return read_weights(), result


def clusters_of(a, b, *flags):
    write(a, b)
    return summary("mmd", *PAIR, "--landmarks", 4, *flags)["clusters"]


def nmse(weights, table):
    truth = np.exp(0.6 * table.x.to_numpy())
    return np.mean((weights - truth / truth.mean()) ** 2) / np.var(truth / truth.mean())


def size_of(keys, weights=None):
    weights = pd.Series(np.ones(len(keys)) if weights is None else np.asarray(weights))
    return (weights.groupby(np.asarray(keys)).sum() ** 2).sum() / (weights**2).sum()


@pytest.mark.parametrize("seed", range(5))
def test_repeats_and_orders_are_weighed_as_the_rows_taken_once(seed):
    a, b = pair(seed)
    once, of_once = weigh(a, b)
    assert of_once["clusters"] is None
    for repeat, found, columns, size in (
        (copies, "identical rows", [], 10),
        (orders, "repeated columns", ["x", "z", "side"], 5),
    ):
        weights, result = weigh(repeat(a), repeat(b))
        table = {"found": found, "columns": columns, "count": 500}
        table |= {"size": size, "design_effect": size}
        assert result["clusters"] == {"train": table, "test": table}
        assert nmse(weights, repeat(a)) < 1.3 * nmse(once, a) + 0.02
        assert result["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum() / size)
        assert result["learned"]["n_eff"] == pytest.approx(of_once["learned"]["n_eff"], rel=0.2)
        assert result["verdict"]["grade"] == of_once["verdict"]["grade"]
        assert "count as 500" in result["warnings"][0]


def test_cluster_none_counts_every_row():
    weights, result = weigh(*map(orders, pair()), "--cluster", "none")
    assert result["clusters"] is None
    assert result["ess"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_clusters_of_rounded_columns_and_uneven_sizes_are_found_in_any_order():
    random = np.random.default_rng(1)
    sizes = random.geometric(0.3, 800)
    a, b = (orders(table.round(2), sizes).sample(frac=1, random_state=0) for table in pair(1, 800))
    found = clusters_of(a, b)["train"]
    keys = a.groupby(["x", "z", "side"]).ngroup()
    assert found["columns"] == ["x", "z", "side"]
    assert found["count"] == keys.nunique()
    assert found["design_effect"] == pytest.approx(size_of(keys))


def test_one_table_may_have_repeats_and_a_default_record_is_no_cluster():
    a, b = pair()
    default = pd.DataFrame({"x": 0.0, "z": 0.0, "side": ["east"] * 400})
    found = clusters_of(pd.concat([copies(a, 3), default]), b)
    assert found["test"] is None
    assert found["train"]["count"] == 900
    assert found["train"]["size"] == pytest.approx((500 * 9 + 400) / 1900)
    assert clusters_of(pd.concat([a, default]), b) is None


def test_pairs_are_found_in_a_table_far_larger_than_the_sample():
    random = np.random.default_rng(0)
    for name in "train.h5", "test.h5":
        write_matrix(name, np.tile(random.normal(size=(200_000, 2)).astype("f4"), (2, 1)))
    found = summary("mmd", *TABLES, "--landmarks", 4)["clusters"]["test"]
    assert found["count"] == pytest.approx(200_000, rel=0.01)
    assert found["design_effect"] == pytest.approx(2, rel=0.01)


def stations(random, rows, side):
    places = random.normal(0.5 * side, size=(60, 2))[random.integers(0, 60, rows)]
    return np.c_[places, places[:, 0] + random.normal(size=rows)]


def flipped(random, rows, side):
    x = random.normal(size=rows).round(2)
    return np.c_[x, (1 - 2 * side) * x]


INDEPENDENT = {
    "binary": lambda random, rows, side: 1 * (random.random((rows, 5)) < 0.3 + 0.3 * side),
    "binary apart": lambda random, rows, side: 1 * (random.random((rows, 20)) < 0.1 + 0.8 * side),
    "rounded": lambda random, rows, side: random.normal(side, size=(rows, 2)).round(1),
    "rounded apart": lambda random, rows, side: random.normal(5 * side, size=(rows, 2)).round(2),
    "narrow": lambda random, rows, side: random.normal(0, 1 - 0.9 * side, (rows, 3)).round(1),
    "flipped": flipped,
    "stations": stations,
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_discrete_columns_and_places_are_no_clusters(kind):
    random = np.random.default_rng(0)
    a, b = (pd.DataFrame(INDEPENDENT[kind](random, 6000, side)).add_prefix("c") for side in (0, 1))
    assert a.c0.duplicated().mean() > 0.8
    assert clusters_of(a, b) is None


def test_a_timetable_and_a_census_have_no_clusters(shared_data):
    flights = pd.read_parquet(shared_data / "flights/flights.parquet").sample(20000, random_state=0)
    people = pd.read_parquet(shared_data / "employment/employment.parquet").sample(
        20000, random_state=0
    )
    for table, column, is_first in (
        (flights, "origin", flights.origin == "JFK"),
        (flights, "month", flights.month < 7),
        (people, "year", people.year < 2017),
        (people, "SEX", people.SEX == 1),
    ):
        table[is_first].to_parquet("a.parquet", index=False)
        table[~is_first].to_parquet("b.parquet", index=False)
        assert summary(*PARQUET_JOB, "--drop", column)["clusters"] is None


@pytest.mark.parametrize("seed", range(3))
def test_clustered_tables_without_a_shift_are_not_graded_as_shifted(seed):
    a, b = (orders(table, 20) for table in pair(seed, 150, shift=0))
    assert "already alike" in weigh(a, b)[1]["verdict"]["headline"]
    test = ("mmd", *PAIR, "--permutations", 99)
    assert summary(*test)["verdict"]["grade"] == "good"
    assert summary(*test, "--cluster", "none")["verdict"]["grade"] != "good"


def test_the_test_still_finds_a_shift_between_clustered_tables():
    write(*map(orders, pair(rows=150)))
    assert (
        summary("mmd", *PAIR, "--permutations", 99)["verdict"]["headline"] == "The tables differ."
    )


def pupils(seed, correlation, schools=200, size=20):
    random = np.random.default_rng(seed)
    school = np.repeat(np.arange(schools), size)
    x = np.sqrt(correlation) * random.normal(size=schools)[school]
    x += np.sqrt(1 - correlation) * random.normal(size=len(x))
    return pd.DataFrame({"school": 1000 * seed + school, "x": x, "z": random.normal(size=len(x))})


@pytest.mark.parametrize("correlation", [0, 0.3, 0.7])
def test_named_clusters_have_the_design_effect_of_their_most_alike_column(correlation):
    a = pupils(0, correlation)
    write(a, pupils(1, correlation).drop(columns="school"))
    result = summary("mmd", *PAIR, "--landmarks", 4, "--cluster", "school")
    found = result["clusters"]["train"]
    centred = a[["x", "z"]] - a[["x", "z"]].mean()
    effects = (centred.groupby(a.school).sum() ** 2).sum() / (centred**2).sum()
    assert (found["found"], found["columns"], found["count"]) == ("named", ["school"], 200)
    assert found["size"] == 20
    assert found["design_effect"] == pytest.approx(max(1, *effects), rel=0.1)
    assert result["clusters"]["test"] is None
    assert result["inputs"]["columns"] == 2


@pytest.mark.parametrize(
    "spell",
    [
        float,
        "c{}".format,
        lambda k: pd.Timestamp(2020, 1, 1) + pd.Timedelta(days=k),
        (10**18).__add__,
    ],
    ids=["number", "text", "date", "long"],
)
def test_a_cluster_has_any_type_and_a_missing_one_is_a_draw_of_its_own(spell):
    a, b = map(orders, pair(rows=100))
    a["who"] = [str(spell(k)) if k >= 10 else None for k in a.index]
    write(a, b)
    result = summary("mmd", *PAIR, "--cluster", "who")
    assert result["clusters"]["train"]["count"] == 90 + 50
    assert "missing in 50 rows" in result["warnings"][0]
    assert result["clusters"]["test"]["found"] == "repeated columns"


def test_the_size_of_clusters_is_under_the_rows_weights():
    a, b = pair(rows=200)
    a = orders(a).assign(w=np.random.default_rng(0).exponential(size=1000))
    found = clusters_of(
        a.assign(who=a.index), orders(b), "--cluster", "who", "--train-weights", "w"
    )
    assert found["train"]["size"] == pytest.approx(size_of(a.index, a.w))


def test_the_rows_of_a_single_cluster_are_draws_from_it():
    a, b = pair()
    weights, result = weigh(a, b.assign(day="monday"), "--cluster", "day")
    assert "one value of the cluster 'day'" in result["warnings"][0]
    assert np.array_equal(weights, weigh(a, b)[0])


def visits(keys, spell="p{}".format, count=5, jitter=0.05):
    random = np.random.default_rng(keys[0])
    patients = random.normal(size=(len(keys), 3)).repeat(count, axis=0)
    table = pd.DataFrame(patients + random.normal(0, jitter, patients.shape), columns=list("abc"))
    return table.assign(patient=np.repeat([spell(int(key)) for key in keys], count))


def dealt(patients=300, **options):
    keys = np.random.default_rng(0).permutation(2 * patients)
    return visits(keys[:patients], **options), visits(keys[patients:], **options)


@pytest.mark.parametrize(
    ("spell", "flags"),
    [("p{}".format, ()), (hex, ()), (int, ("--id", "patient"))],
    ids=["id", "new levels", "--id"],
)
def test_a_key_that_is_no_feature_is_used_as_if_it_were_named(spell, flags):
    a, b = dealt(spell=spell)
    weights, result = weigh(a, b, *flags)
    assert np.array_equal(weights, weigh(a, b, "--cluster", "patient")[0])
    for found in result["clusters"].values():
        assert (found["found"], found["columns"]) == ("key column", ["patient"])
        assert (found["count"], found["design_effect"]) == (300, 5)
    assert "rows with the same 'patient' are alike" in result["warnings"][-1]
    assert result["verdict"]["grade"] == "good"


def test_a_number_is_a_key_if_each_value_keeps_to_one_table():
    a, b = dealt(spell=int)
    assert clusters_of(a, b)["test"]["columns"] == ["patient"]
    assert clusters_of(a, b.assign(patient=a.patient.to_numpy()[::-1])) is None


@pytest.mark.parametrize(
    "options",
    [{"jitter": 100}, {"patients": 12, "count": 100}, {"patients": 60, "count": 60, "spell": hex}],
    ids=["unlike rows", "few sites", "places"],
)
def test_other_keys_are_no_clusters(options):
    write(*dealt(**options))
    assert summary("kmm", *PAIR, "--kernel", "gaussian", "--method", "landmark")["clusters"] is None


def test_an_id_is_no_key_if_the_tables_or_the_groups_share_its_values():
    table = pd.concat(dealt(spell=int), ignore_index=True)
    assert clusters_of(table[::2], table[1::2], "--id", "patient") is None
    study = ("kmm", "--data", "a.csv", "--treatment", "t", "--id", "patient")
    table.assign(t=table.index % 2).to_csv("a.csv", index=False)
    assert summary(*study)["clusters"] is None
    table.assign(t=table.patient % 2).to_csv("a.csv", index=False)
    assert summary(*study, ranks=2)["clusters"]["treated"]["found"] == "key column"


def test_the_key_of_the_largest_design_effect_is_taken_on_any_ranks():
    a, b = (table.sample(frac=1, random_state=0) for table in dealt(12_000, spell=int, count=6))
    for name, table in ("a.parquet", a), ("b.parquet", b):
        table.assign(visit_id=table.index // 2, row_id=table.index).to_parquet(name)
    found = summary(*PARQUET_JOB)["clusters"]
    assert found["train"]["columns"] == ["patient"]
    assert found["train"]["size"] == pytest.approx(6, rel=0.01)
    assert summary(*PARQUET_JOB, ranks=3)["clusters"] == found


def test_the_verdict_asks_for_clusters_that_were_learned_as_a_shift():
    write(*(table.drop(columns="patient") for table in dealt(400, count=25, jitter=0.02)))
    assert "--cluster" in run("kmm", *PAIR).stdout


def test_the_summary_tells_clusters_from_what_their_rows_are_worth():
    write(*dealt(15, count=40))
    text = run("kmm", *PAIR, "--cluster", "patient").stdout
    assert "15, whose 600 rows are worth 15 before weighting" in text
    assert "--cluster" not in text


def test_a_cluster_that_cannot_be_used_is_refused():
    a, b = pair(rows=50)
    write(a.assign(customer=a.index), b)
    assert "customer" in refusal("kmm", *PAIR, "--cluster", "custmer", ranks=2)


@pytest.mark.parametrize("flags", [("--drop", "who"), ("--cluster", "who")])
def test_clusters_give_the_same_bits_on_any_ranks_and_streamed(flags):
    sizes = np.random.default_rng(0).geometric(0.3, 400)
    a, b = (orders(table, sizes) for table in pair(rows=400))
    a["who"] = a.index // 2
    weights, result = weigh(a, b, *flags)
    assert result["clusters"]["train"]["design_effect"] > 3
    others, other = weigh(a, b, *flags, "--memory", "1G", ranks=3)
    assert other["clusters"] == result["clusters"]
    assert np.array_equal(others, weights)


def test_a_checkpoint_belongs_to_its_clusters():
    a, b = map(orders, pair(rows=100))
    job = ("kmm", *PAIR, "--checkpoint", "state.h5", "--cluster", "who")
    write(a.assign(who=a.index), b)
    stop_at_step(1, *job)
    write(a.assign(who=a.index // 2), b)
    assert "clusters" in refusal(*job)
    write(a.assign(who=a.index), b)
    assert summary(*job)["resumed"]


@pytest.mark.parametrize("flags", [("--drop", "who"), ("--cluster", "who")])
def test_the_groups_of_a_treatment_have_clusters_and_intervals_that_allow_for_them(flags):
    a, b = pair()
    table = pd.concat([a.assign(t=0), b.assign(t=1)], ignore_index=True).sample(
        frac=1, random_state=0
    )
    table = table.assign(who=table.index, y=table.x + np.random.default_rng(0).normal(size=1000))
    study = ("kmm", "--data", "a.csv", "--treatment", "t", "--outcome", "y", *flags)
    table.to_csv("a.csv", index=False)
    once = summary(*study)
    copies(table, 6).to_csv("a.csv", index=False)
    result = summary(*study, ranks=2)
    for group in "control", "treated":
        assert result["clusters"][group]["design_effect"] == 6
        assert result["treatment"][group]["ess"] == pytest.approx(
            once["treatment"][group]["ess"], rel=0.1
        )
    assert result["estimates"][0]["se"] == pytest.approx(once["estimates"][0]["se"], rel=0.1)


def test_weighted_training_counts_repeats_once():
    a, b = pair(rows=100)
    write(copies(a.assign(y=a.x), 4), copies(b, 4))
    job = ("train", *PAIR, "--target", "y", "--method", "weighted", "--epochs", 1)
    assert "the 400 training rows count as 100" in run(*job, "--out", "model.h5").stderr
    a, b = dealt(100)
    write(a.assign(y=a.a), b)
    assert "100 among the 500 training rows" in run(*job, "--out", "other.h5").stderr
