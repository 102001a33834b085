import base64
import re
import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary
from pages import read_page

PAIR = ["--train", "train.csv", "--test", "test.csv", "--report", "report.html"]
ARRAYS = ["--train", "train.npy", "--test", "test.npy", "--report", "report.html"]
COMMANDS = {
    "kmm": ["kmm", "--out", "out.csv"],
    "mmd": ["mmd", "--permutations", 39],
    "train": ["train", "--steps", 20, "--out", "out.h5"],
    "mask": ["mask", "--steps", 20, "--copies", 1, "--out", "out.csv"],
}
TRAIN, CORRECTED, TEST = range(3)


def customers(rows, shift, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(45 - 8 * shift, 10, rows).round(),
            "score": random.normal(600, 50, rows),
            "city": np.where(random.random(rows) < 0.3 + 0.2 * min(shift, 1), "Oslo", "Bergen"),
        }
    )
    table["y"] = table.age / 10 + random.normal(0, 0.1, rows)
    table.loc[random.random(rows) < 0.1 + 0.2 * min(shift, 1), "score"] = np.nan
    return table


def write(train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train, test


def write_customers(shift=0.7, rows=600):
    return write(customers(rows, 0, 1), customers(rows, shift, 2))


def report(*arguments, tables=PAIR, **options):
    target = ["--target", "y"] if tables is PAIR else []
    result = summary(*arguments, *tables, *target, **options)
    assert result["report"] == "report.html"
    return result, read_page()


def headline(page):
    return page.find("h1")[0].text


def grades(page):
    items = page.find("ul", "checks")[0].find("li")
    return {item.find("b")[0].text: item.attributes["class"] for item in items}


def test_kmm_plots_hold_the_tables_and_the_weights():
    train, test = write_customers()
    result, page = report(*COMMANDS["kmm"])
    weights = pd.read_csv("out.csv").weight.to_numpy()
    assert set(grades(page).values()) == {"good"}
    assert f"worth {result['ess']:.0f} equal" in page.text

    columns = page.section("The most shifted columns")
    for series, table, w in [(TRAIN, train, None), (CORRECTED, train, weights), (TEST, test, None)]:
        age, city = columns.figure("age"), columns.figure("city")
        places, shares = age.steps(series)
        counts, _ = np.histogram(table.age, age.scale("x")(places), weights=w)
        assert shares == pytest.approx(counts / (len(table) if w is None else w.sum()), abs=1e-3)
        in_oslo = np.average(table.city == "Oslo", weights=w)
        drawn = city.scale("x")(city.marks(series)[:, 0])
        assert drawn == pytest.approx([1 - in_oslo, in_oslo], abs=2e-3)

    love = page.section("Balance by column")
    for series, key in [(TRAIN, "shift"), (CORRECTED, "weighted_shift")]:
        drawn = love.scale("x")(love.marks(series)[:, 0])
        assert drawn == pytest.approx([c[key] for c in result["columns"]], abs=2e-3)

    histogram = page.section("The weights")
    _, of_rows = histogram.steps(TEST)
    top = next(t for t in (2, 5, 10, 20, 50) if t >= weights.max())
    edges = np.geomspace(np.clip(weights.min(), 0.01, 0.5), top, len(of_rows) + 1)
    counts, _ = np.histogram(np.maximum(weights, 0.01), edges)
    assert of_rows == pytest.approx(counts / len(weights), abs=1e-3)


def test_histograms_of_a_large_table_come_from_a_fair_sample():
    random = np.random.default_rng(0)
    train, test = np.sort(random.normal(0, 1, 140_000)), random.normal(1, 1, 3000)
    np.save("train.npy", train)
    np.save("test.npy", test)
    _, page = report("kmm", "--out", "out.csv", tables=ARRAYS, ranks=2)
    figure = page.section("The most shifted columns").figure("0")
    for series, w in (TRAIN, np.ones(len(train))), (CORRECTED, pd.read_csv("out.csv").weight):
        places, shares = figure.steps(series)
        counts, _ = np.histogram(train, figure.scale("x")(places), weights=w)
        assert shares == pytest.approx(counts / w.sum(), abs=3e-3)


@pytest.mark.parametrize(
    ("shift", "options", "opening", "check", "grade"),
    [
        (0, [], "The tables were already alike", "Balance", "good"),
        (6, [], "Do not rely", "Overlap", "poor"),
        (1, ["--bound", 1.05], "Do not rely", "Balance", "poor"),
    ],
)
def test_kmm_verdicts(shift, options, opening, check, grade):
    write_customers(shift)
    result, page = report("kmm", *options)
    assert headline(page).startswith(opening)
    assert grades(page)[check] == grade
    shown = [item.text for box in page.find("section", "warnings") for item in box.find("li")]
    assert shown == result["warnings"]


@pytest.mark.parametrize("shift", [0, 0.7])
def test_mmd_shows_the_test_and_the_missing_rates(shift):
    train, test = write_customers(shift)
    result, page = report(*COMMANDS["mmd"])
    assert headline(page).startswith("The tables differ." if shift else "There is no evidence")
    null = page.section("Could it be chance?")
    places, shares = null.steps(TEST)
    centres = null.scale("x")((places[1:] + places[:-1]) / 2)
    assert shares @ centres == pytest.approx(np.mean(result["permuted_mmd2"]), rel=0.03)
    assert f"observed {result['mmd2']:.3g}" in null.text
    missing = page.section("Missing cells")
    for series, table in [(TRAIN, train), (TEST, test)]:
        drawn = missing.scale("x")(missing.marks(series)[:, 0])
        assert drawn == pytest.approx([table.score.isna().mean()], abs=2e-3)


@pytest.mark.parametrize("grain", [0.02, 1, 500])
def test_evenly_spread_rounded_values_make_no_comb(grain):
    table = pd.DataFrame({"x": np.tile(np.arange(60) * grain, 5), "y": 0})
    write(table, table)
    _, shares = report("mmd")[1].figure("x").steps(TEST)
    assert shares == pytest.approx(np.full(len(shares), 1 / len(shares)), abs=1e-3)


def test_mmd_without_a_test_claims_none():
    write_customers(0)
    assert "not tested" in headline(report("mmd")[1])


def test_test_labels_reach_the_residual_plots_and_nothing_else():
    train, test = write_customers()
    command = ["train", "--steps", 150, "--out", "out.h5"]
    write(train, test.assign(y=test.y + 3 * (test.city == "Oslo")))
    _, labelled = report(*command)
    run("predict", "--model", "out.h5", "--data", "test.csv", "--out", "p.csv")
    errors = pd.read_csv("test.csv").y - pd.read_csv("p.csv").prediction
    city = labelled.section("Residuals by column").figure("city")
    drawn = city.scale("x")(city.marks(TEST)[:, 0])
    assert drawn == pytest.approx(errors.groupby(test.city).mean().to_numpy(), abs=0.01)

    write(train, test.drop(columns="y"))
    _, unlabelled = report(*command)
    assert "no test labels" in unlabelled.section("Residuals by column").text
    assert grades(labelled) == grades(unlabelled)
    for title in ["Training", "The tables in two dimensions"]:
        for a, b in zip(
            *(p.section(title).find("svg") for p in (labelled, unlabelled)), strict=True
        ):
            assert [c.attributes for c in a.children] == [c.attributes for c in b.children]

    write(train, test.assign(y="high"))
    assert "no test residuals" in report(*command)[0]["warnings"][-1]


def test_a_model_that_learned_nothing_does_not_pass():
    train, test = write_customers()
    write(train.assign(y=np.random.default_rng(0).normal(size=len(train))), test)
    _, page = report("train", "--method", "baseline", "--steps", 300, "--out", "out.h5")
    assert grades(page)["Fit"] in ("poor", "caution")
    assert grades(page)["Columns"] == "note"


@pytest.mark.parametrize(("shift", "grade"), [(0, "good"), (6, "poor")])
def test_a_hidden_layer_that_tells_the_tables_apart_is_noticed(shift, grade):
    write_customers(shift)
    _, page = report("train", "--method", "baseline", "--steps", 100, "--out", "out.h5")
    assert (grades(page)["Overlap"], grades(page)["Hidden layer"]) == (grade, "note")
    share = int(re.search(r"(\d+)% of sampled rows", page.text)[1])
    assert share == pytest.approx(95 if shift else 50, abs=7)


def test_masked_rows_are_drawn_and_the_projection_is_the_principal_one():
    random = np.random.default_rng(0)
    x, y = (random.normal(size=(300, 4)) @ np.triu(np.ones((4, 4))) for _ in range(2))
    y[:150, 0] = np.nan
    np.save("train.npy", x)
    np.save("test.npy", y)
    _, page = report("mask", "--masker", "sampled", "--out", "out.csv", tables=ARRAYS)
    assert grades(page) == {"Missing rates": "good", "Before correction": "note"}
    _, masked = page.section("The most shifted columns").figure("0").steps(CORRECTED)
    assert masked.sum() == pytest.approx(0.5, abs=0.1)

    np.save("test.npy", x)
    _, page = report("mask", "--masker", "random", "--out", "out.csv", tables=ARRAYS)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    u, s, _ = np.linalg.svd(scaled, full_matrices=False)
    inputs = page.figure("The inputs")
    assert f"Component 1, {s[0] ** 2 / (s @ s):.0%}" in inputs.text
    drawn = np.sort(np.abs(inputs.scale("x")(inputs.marks(TEST)[:, 0])))
    assert drawn[:280] == pytest.approx(np.sort(np.abs(u[:, 0] * s[0]))[:280], abs=0.02)


def test_a_realigned_column_is_drawn_as_it_was_recorded():
    random = np.random.default_rng(0)
    z = random.normal(size=(3000, 1))
    rows = pd.DataFrame(z + random.normal(0, 0.15, (3000, 3)), columns=["a", "b", "y"])
    train, test = write(rows[:1500], rows[1500:].assign(a=rows.a + 2))
    flags = ["--steps", 20, "--hidden", "8,8", "--drifted", "a", "--out", "model.h5"]
    result, page = report("train", *flags)
    assert "expects the test table's readings" in result["why"]
    figure = page.section("The most shifted columns").figure("a")
    for series, table in [(TRAIN, train), (TEST, test)]:
        places, shares = figure.steps(series)
        counts, _ = np.histogram(table.a, figure.scale("x")(places))
        assert shares == pytest.approx(counts / len(table), abs=0.01)


def decode_png(image):
    data = base64.b64decode(image.attributes["src"].split(",")[1], validate=True)
    at, chunks = 8, {}
    while at < len(data):
        (size,) = struct.unpack_from(">I", data, at)
        chunk = data[at + 4 : at + 8 + size]
        assert struct.unpack_from(">I", data, at + 8 + size) == (zlib.crc32(chunk),)
        chunks[chunk[:4]], at = chunk[4:], at + 12 + size
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    return lines[:, 1:].reshape(height, width, 3)


def test_images_are_shown_with_their_masks():
    images = np.random.default_rng(0).integers(0, 256, (40, 8, 12, 3)).astype(float)
    covered = images.copy()
    covered[:, :4] = np.nan
    np.save("train.npy", images)
    np.save("test.npy", covered)
    np.save("labels.npy", np.arange(40) % 2)
    options = ["--target", "labels.npy", "--masker", "sampled", "--steps", 2, "--out", "out.h5"]
    _, page = report("train", *options, tables=ARRAYS, ranks=3)
    plain, masked = (decode_png(page.figure(t).find("img")[0]) for t in ["Train", "Masked"])
    assert (plain == images).all(axis=(1, 2, 3)).any()
    assert (masked[4:] == plain[4:]).all()
    assert (masked[:4] == [0x56, 0xB4, 0xE9]).all()
    assert len(page.figure("The last hidden layer").marks(CORRECTED)) == 40


HOSTILE = ["</style><script>alert(1)</script>", '"><img src=x onerror=a>', "%s%n&amp;'", "é" * 900]


def awkward(rows, shift):
    random = np.random.default_rng(rows)
    return pd.DataFrame(
        {
            HOSTILE[0]: random.standard_cauchy(rows) ** 3 + 1e4 * shift,
            HOSTILE[1]: random.choice(HOSTILE[: 3 + shift], rows),
            HOSTILE[2]: 7 + shift,
            HOSTILE[3]: np.where(
                random.random(rows) < 0.5 * shift, np.nan, 1e12 + np.arange(rows) % 20
            ),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 90 + 90 * shift, rows), "D"),
            "tiny": random.normal(shift, 1, rows) * 1e-30,
            "y": random.choice(HOSTILE[:2], rows),
        }
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_hostile_names_and_awkward_columns(command):
    write(awkward(200, 0), awkward(150, 1))
    _, page = report(*COMMANDS[command], "--na", HOSTILE[0] + "!", "--keep", HOSTILE[2])
    titles = [title.text for title in page.find("figcaption")]
    assert set(HOSTILE[:3]) <= set(titles)
    assert "é" * 39 + "…" + "é" * 20 in titles
    assert HOSTILE[0] in page.find("pre")[0].text
    constant = page.section("The most shifted columns").figure(HOSTILE[2])
    assert [name.text for name in constant.find("bdi")[1:]] == ["7", "8"]


@pytest.mark.parametrize("command", COMMANDS)
def test_two_constant_rows_on_more_ranks(command):
    table = pd.DataFrame({"a": [1.5, 1.5], "b": [0, 1], "y": [0.5, 2]})
    write(table, table)
    report(*COMMANDS[command], ranks=3)


@pytest.mark.parametrize("command", ["kmm", "mask"])
def test_thousands_of_columns_make_a_small_page(command):
    values = np.random.default_rng(0).normal(size=(2, 60, 3000))
    values[1][values[1] > 1] = np.nan
    np.save("train.npy", values[0])
    np.save("test.npy", values[1])
    options = ["--masker", "random", "--out", "out.h5", "--copies", 1] if command == "mask" else []
    _, page = report(command, *options, tables=ARRAYS)
    assert "The 20 of 3,000 columns" in page.text


@pytest.mark.parametrize(
    "command",
    [
        ["kmm", "--kernel", "gaussian", "--method", "evfkmm"],
        ["mask", "--masker", "sampled", "--out", "out.csv"],
    ],
)
def test_the_page_is_the_same_on_any_number_of_ranks(command):
    write_customers(rows=2500)
    pages = set()
    for ranks in [1, 3]:
        report(*command, ranks=ranks)
        pages.add(Path("report.html").read_bytes())
    assert len(pages) == 1


@pytest.mark.parametrize("command", ["kmm", "mask"])
def test_the_result_is_the_same_with_a_report(command):
    write_customers()
    report(*COMMANDS[command])
    with_report = Path("out.csv").read_bytes()
    run(*COMMANDS[command], *PAIR[:4], "--target", "y")
    assert Path("out.csv").read_bytes() == with_report


def test_a_bad_path_is_refused_and_a_dry_run_writes_nothing():
    write_customers()
    assert ".html" in refusal("kmm", *PAIR[:5], "report.pdf")
    assert "folder does not exist" in refusal("kmm", *PAIR[:5], "absent/report.html")
    run("kmm", *PAIR, "--dry-run")
    assert sorted(path.name for path in Path().iterdir()) == ["test.csv", "train.csv"]


def test_a_page_that_cannot_be_written_costs_nothing():
    write_customers(rows=100)
    Path("report.html").write_text("earlier")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))  # noqa: E731
    result = summary(*COMMANDS["kmm"], *PAIR, preexec_fn=limit)
    assert result["report"] is None
    assert "the report was not written" in result["warnings"][-1]
    assert len(pd.read_csv("out.csv")) == 100
    assert Path("report.html").read_text() == "earlier"
    assert not list(Path().glob(".*partial"))
