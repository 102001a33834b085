"""Files that are easily misread: the result is right, or a message gives advice that works."""

import gzip
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary

RANDOM = np.random.default_rng(14)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inspect(text, *options, ranks=1):
    Path("a").write_text(text)
    return summary("inspect", "a", *options, ranks=ranks)


def names(found):
    return [column["name"] for column in found["columns"]]


def missing_rates(*arguments):
    return [column["missing_rate"] for column in summary("inspect", *arguments)["columns"]]


ANSWERS = "".join(f"{i},{['No', 'Yes'][i % 2]},{['East', 'West'][i % 3 % 2]}\n" for i in range(60))
COUNTS = "".join(f"T{i},{i * 37 % 101},{i * 0.75}\n" for i in range(60))


@pytest.mark.parametrize(
    ("below", "rows"),
    [
        (",Response,Response\n", ANSWERS),
        ("Area,Households,Mean income\n", COUNTS),
        (",kg,m/s\n,,\n", COUNTS),
        ('Area,"How many\nlive here?",Age\n{1},{2},{3}\n', COUNTS),
    ],
)
def test_further_header_lines(below, rows):
    Path("a").write_text("a,b,c\n" + below + rows)
    lines = re.search(r"--header-lines (\d)", refusal("inspect", "a"))[1]
    found = summary("inspect", "a", "--header-lines", lines, ranks=2)
    assert (found["table"]["rows"], names(found)) == (60, ["a", "b", "c"])
    assert summary("inspect", "a", "--header-lines", 1)["table"]["rows"] > 60


@pytest.mark.parametrize("rows", [ANSWERS, COUNTS])
def test_header_lines_of_one_table_cost_the_other_no_rows(rows):
    Path("long").write_text("a,b,c\nCode,Answer,Area\n{1},{2},{3}\n" + rows)
    Path("short").write_text("a,b,c\n" + rows)
    for train, test, ranks in ("long", "short", 1), ("short", "long", 2):
        options = ("--train", train, "--test", test, "--header-lines", 3, "--drop", "a")
        found = summary("mmd", *options, ranks=ranks)
        assert (found["mmd2"], found["warnings"]) == (pytest.approx(0, abs=1e-6), [])
    assert "looks like data" in summary("inspect", "short", "--header-lines", 3)["warnings"][0]


def test_a_markdown_table_reads_without_its_dashes():
    lines = ["| x | y |\n", "|:--|---:|\n", "| 1 | 2.5 |\n| 3 | 4.5 |\n"]
    Path("a").write_text("".join(lines))
    assert "Markdown" in refusal("inspect", "a")
    assert names(inspect("".join(lines[::2]))) == ["x", "y"]


def test_a_line_of_units_between_spaces_or_above_one_number():
    found = inspect("t v\ns m/s\n1 2.5\n2 3.5\n3 1.5\n", "--header-lines", 2)
    assert (found["table"]["rows"], names(found)) == (3, ["t", "v"])


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("header", ["a,b,c\n", '\ufeff"a","b","c"\r\n', "a,b,c\n,kg,m\n"])
def test_repeated_headers_are_skipped(header, ranks):
    options = ("--header-lines", header.count("\n"))
    found = inspect((header + COUNTS) * 3, *options, ranks=ranks)
    assert f"{2 * options[1]} lines that repeat the header" in found["warnings"][0]
    run("convert", "a", "--out", "b.csv", *options, ranks=ranks)
    assert list(pd.read_csv("b.csv").c.dropna()) == [i * 0.75 for i in range(60)] * 3


def test_a_row_that_happens_to_equal_the_header_is_kept():
    assert inspect("0,1\n1,1\n0,1\n", "--header", "yes")["table"]["rows"] == 2
    assert inspect("other\nthis\nother\n", "--header", "yes")["table"]["rows"] == 2


@pytest.mark.parametrize("title", ["", '"Source","None",\n\n"Updated","2021-06-30",\n\n'])
@pytest.mark.parametrize(
    "years",
    [
        range(1990, 1999),
        range(2020, 1990, -5),
        [1981, 1991, 2002, 2011],
        ["2020-03-01", "2020-03-02"],
    ],
)
def test_years_and_dates_as_names(years, title):
    frame = pd.DataFrame(RANDOM.uniform(1, 9, (25, len(years))).round(2), columns=list(years))
    frame.insert(0, "Land", [f"Land {i}" for i in range(25)])
    frame.insert(1, "Series", "Births")
    frame[2030] = np.nan
    text = frame.to_csv(index=False, quoting=1 if title else 0)
    found = inspect(title + text.replace("\n", ",\n") if title else text)
    assert (found["table"]["rows"], names(found)) == (25, list(map(str, frame)))


def test_wavelengths_as_names_and_years_as_data():
    spectra = pd.DataFrame(RANDOM.random((9, 5)), columns=range(400, 410, 2))
    assert names(inspect(spectra.to_csv(index=False)))[0] == "400"
    assert inspect("1901,1975\n1910,1980\n1922,2001\n")["table"]["rows"] == 3


def test_spaces_and_a_tab():
    found = inspect("".join(f'{i + 0.5}   {i % 4}  {i}.0\t"van no {i}"\n' for i in range(12)))
    assert (found["table"]["rows"], len(found["columns"])) == (12, 4)
    text = "".join(f"{i + 0.5}   {i % 4}  {i}.0\tvan{' x' * i}\n" for i in range(12))
    assert inspect(text, "--delimiter", "tab")["table"]["rows"] == 12
    assert "--delimiter space" in refusal("inspect", "a")
    assert names(inspect("id\tphone\n1\t555 12 34\n2\t555 56 78\n")) == ["id", "phone"]


ARFF = (
    "% notes\n" * 200 + "@RELATION r\n@attribute a numeric\n@attribute b {p,n}\n@data\n1,p\n2,n\n"
)


@pytest.mark.parametrize(
    ("text", "name", "module"),
    [
        ("# made up\n-1\n+1 1:0.5 7:-2e-3\n", "SVMlight", "sklearn"),
        ("2 qid:1 1:1 4:1\n0 qid:1 2:1\n", "SVMlight", "sklearn"),
        (ARFF, "ARFF", "scipy"),
        (
            "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n",
            "Matrix Market",
            "scipy",
        ),
        ('{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n', "JSON Lines", "pandas"),
        (json.dumps([{"a": 1}, {"a": 2}], indent=4), "JSON", "pandas"),
    ],
    ids=range(6),
)
def test_other_formats_are_named_with_a_conversion(text, name, module):
    Path("it's $1").write_text(text)
    message = refusal("inspect", "it's $1")
    assert name in message
    pytest.importorskip(module)
    command = message.split("convert it with: ")[1].replace("python3", "/usr/bin/python3", 1)
    subprocess.run(command, shell=True, check=True)
    assert summary("inspect", "table.csv")["table"]["rows"] == 2


def test_binary_formats_are_named():
    frame = pd.DataFrame({"a": [1.5, 2]})
    frame.to_stata("a.dta")
    frame.to_pickle("a.pkl")
    frame.to_pickle("a.old", protocol=2)
    Path("a.arrows").write_bytes(b"\xff\xff\xff\xff\x78\0\0\0")
    frame.to_csv("a.bz2")
    with tarfile.open("a.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"), io.BytesIO())
    Path("a.rds").write_bytes(gzip.compress(b"X\n\0\0\0\3"))
    kinds = {
        "dta": "Stata",
        "pkl": "pickle",
        "old": "pickle",
        "arrows": "Arrow",
        "bz2": "bzip2",
        "tgz": "tar",
        "rds": "R",
    }
    for ending, name in kinds.items():
        assert f" {name}" in refusal("inspect", f"a.{ending}").split(",")[0]
    assert inspect("1 08:30 17:00\n2 09:00 17:30\n")["table"]["rows"] == 2


def test_a_header_that_spells_a_signature_reads_back():
    Path("a.csv").write_text('"ORC"\n\x1d1\n\x1d2\n')
    run("convert", "a.csv", "--out", "b.csv")
    assert summary("inspect", "b.csv")["columns"][0]["name"] == "ORC"


def test_npy_keys_in_any_order():
    header = b'{"shape": (2, 3), "fortran_order": False, "descr": "<i2"}\n'
    Path("a.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + b"\7\0" * 6)
    assert [column["max"] for column in summary("inspect", "a.npy")["columns"]] == [7] * 3


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8"])
def test_a_sentinel_is_matched_as_it_is_stored(dtype):
    values = np.array([-999.9, 1, 2, 3], dtype)
    np.save("a.npy", values)
    with h5py.File("a.h5", "w") as file:
        file["x"] = values
    assert missing_rates("a.npy", "--na=-999.9") == missing_rates("a.h5", "--na=-999.9") == [0.25]


def test_a_sentinel_is_only_for_its_own_type():
    Path("a.csv").write_text("b;t;n;k\ntrue;00:00;0;1.000\nfalse;01:00;1,5;0,0\n")
    assert missing_rates("a.csv", "--na", "0") == [0, 0, 0.5, 0.5]
    assert missing_rates("a.csv", "--na", "0", "--categorical", "k") == [0, 0, 0.5, 0.5]
    assert missing_rates("a.csv", "--na", "1") == [0, 0, 0, 0]
    np.save("a.npy", np.array([(False, 0), (True, -25567)], [("b", "?"), ("t", "M8[D]")]))
    assert missing_rates("a.npy", "--na", "0") == [0, 0]
    assert missing_rates("a.npy", "--na", "1900-01-01") == [0, 0.5]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("land,x\nNA,1\nEU,2\n?,3\n,4\n", ["--not-na", "NA,?"]),
        ("1,1\n0,0\n1,0\n", ["--header", "no"]),
        ("5\n3\n8\n", []),
        ("10;20\n1;2\n3;5\n", ["--header", "yes"]),
    ],
)
def test_a_converted_file_reads_back_or_names_its_flags(text, options):
    before = inspect(text, *options)["columns"]
    advice = summary("convert", "a", "--out", "b.csv", *options, ranks=2)["warnings"][-1]
    flags = re.search("read it with (.*), or write", advice)[1].replace("'", "").split()
    assert summary("inspect", "b.csv", *flags)["columns"] == before
    run("convert", "a", "--out", "b.h5", *options)
    assert summary("inspect", "b.h5")["columns"] == before
