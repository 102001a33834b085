"""Files among the parts that are no live parts are skipped with a note, or refused by name."""

import gzip
import json
from pathlib import Path

import pytest
from harness import refusal, summary


def write(*names):
    """Each file has twelve rows of its own."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        text = "x,y\n" + "".join(f"{i},{name.encode().hex()}z\n" for i in range(12))
        Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))


def rows_and_notes(*arguments, ranks=1):
    result = summary("inspect", *arguments, ranks=ranks)
    return result["table"]["rows"], result["warnings"]


def test_what_is_certainly_no_part_is_skipped():
    endings = "~ .bak .orig .old ._COPYING_ .tmp .inprogress .partial .crdownload .metadata .md5"
    write("a/p1.csv", *(f"a/p1.csv{ending}" for ending in endings.split()))
    write("a/~$p1.csv", "a/manifest.json", "a/__MACOSX/p1.csv", "a/_temporary/0/p2.csv")
    write("a/sub_$folder$")
    rows, [note] = rows_and_notes("a")
    assert rows == 12 and "p1.csv._COPYING_ (an unfinished copy)" in note and "10 more" in note
    write("a/sub/p2.csv", "elsewhere.csv")
    for link, target in ("latest.csv", "p1.csv"), ("now", "sub"), ("p3.csv", "../elsewhere.csv"):
        Path("a", link).symlink_to(target)
    rows, [note] = rows_and_notes("a/*", ranks=2)
    assert rows == 36 and "latest.csv (a link to a part)" in note


@pytest.mark.parametrize(
    "stray",
    [
        "p1 - Copy.csv",
        "sub/p2 - Kopia.csv",
        "p1 (1).csv",
        "p1_old.csv",
        "Copy of p1.csv",
        "backup/p1.csv",
        "sub.bak/p9.csv",
        "p1.csv.gz",
        "p3.csv.bak",
        "p3.csv._COPYING_",
        "p1.csv.2024-05-01",
    ],
)
def test_what_may_be_a_part_is_refused_by_name(stray):
    write("a/p1.csv", "a/sub/p2.csv", f"a/{stray}")
    message = refusal("inspect", "a")
    assert f"a/{stray}" in message and "--all-files" in message


def test_a_copy_under_any_name_is_refused_unless_all_files_are_asked_for():
    write("a/p1.csv", "a/p2.csv", "a/p1 (1).csv")
    Path("a/p3.csv").write_bytes(Path("a/p1.csv").read_bytes())
    assert "a/p1.csv and a/p3.csv are the same" in refusal("inspect", "a/p?.csv", ranks=2)
    assert rows_and_notes("a", "--all-files") == (48, [])


def test_real_parts_with_odd_names_are_all_read():
    names = ["guinea", "guinea-bissau", "old town", "sales", "sales_1", "old/p", "young/p", "v1.2"]
    write(*(f"a/{name}.csv" for name in names), "a/more.txt", "a/rest.csv.gz")
    assert rows_and_notes("a") == (120, [])
    write("spark/part-00000", "spark/part-00001", "spark/part-00002.gz", "spark/_SUCCESS")
    assert rows_and_notes("spark") == (36, [])
    for value in "pad", "pad 2":
        Path(f"hive/k={value}").mkdir(parents=True)
        Path(f"hive/k={value}/0.part").write_bytes(Path("a/sales.csv").read_bytes())
    assert rows_and_notes("hive") == (24, [])


def test_only_the_files_that_databricks_committed_are_read():
    cleared, replaced, live, retried, failed = (
        f"part-0000{k}-tid-{job}-c000.csv" for k, job in enumerate([5, 6, 7, 7, 8])
    )
    write(*(f"a/{name}" for name in (cleared, replaced, live, retried, failed)))
    for job in 6, 7, 8:
        Path(f"a/_started_{job}").touch()
    Path("a/_committed_6").write_text(json.dumps({"added": [replaced], "removed": []}))
    Path("a/_committed_7").write_text(json.dumps({"added": [live], "removed": [replaced]}))
    rows, [note] = rows_and_notes("a/*.csv", ranks=2)
    assert rows == 24 and all(name in note for name in (replaced, retried, failed))
    write("a/other.csv")
    assert "a/other.csv" in refusal("inspect", "a")


@pytest.mark.parametrize(
    "log, kind, source",
    [
        ("_delta_log/0.json", "Delta Lake", "lake/data/year=2024"),
        ("_delta_log/0.json", "Delta Lake", "l?ke/*/year=2024/*.csv"),
        (".hoodie/hoodie.properties", "Hudi", "link"),
        ("metadata/00001-ab.metadata.json", "Iceberg", "lake/data/**/*.csv"),
    ],
)
def test_a_folder_or_glob_inside_a_lake_table_is_refused(log, kind, source):
    write(f"lake/{log}", "lake/data/year=2024/dead.csv", "lake/data/year=2024/live.csv")
    Path("link").symlink_to("lake/data/year=2024")
    assert f"the {kind} table {Path('lake').resolve()}," in refusal("inspect", source)
    if kind == "Hudi":
        assert rows_and_notes("link/live.csv") == (12, [])
