"""Text is UTF-8, or says what it is by a byte-order mark, or is in --encoding."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import refusal, run, summary


def towns(names, rows=60):
    rng = np.random.default_rng(0)
    town = rng.integers(0, len(names), rows)
    return pd.DataFrame(
        {"x": rng.normal(size=rows).round(2), names[0]: np.array(names)[town], "y": town + 0.5}
    )


def converted(path, *flags, ranks=1):
    run("convert", path, "--out", "out.csv", *flags, ranks=ranks)
    return pd.read_csv("out.csv")


# The second bytes of ポ and 表 in Shift-JIS are | and \. ISO-2022-JP has a state.
@pytest.mark.parametrize("encoding", ["shift_jis", "iso-2022-jp"])
def test_a_long_file_is_decoded_on_any_rank(encoding):
    frame = towns(["ポート", "表", "東京都千代田区"], 40000)
    Path("a.gz").write_bytes(gzip.compress(frame.to_csv(sep="|", index=False).encode(encoding), 0))
    assert converted("a.gz", "--encoding", encoding, ranks=3).equals(frame)


def test_each_part_is_read_in_its_own_encoding():
    frame = towns(["Łódź", "Gdańsk"])
    Path("parts").mkdir()
    encodings = ["cp1250", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
    for encoding in encodings:
        frame.to_csv(f"parts/{encoding}.csv", index=False, encoding=encoding)
    expected = pd.concat([frame] * len(encodings), ignore_index=True)
    assert converted("parts", "--encoding", "cp1250", ranks=2)[list(frame)].equals(expected)


def test_the_first_line_that_is_not_utf8_is_named():
    lines = [b"town,n"] + [f"Köln€😀,{n}".encode() for n in range(30000)]
    lines[20000] = lines[29000] = b"\x81,1"
    Path("a.csv").write_bytes(b"\r\n".join(lines))
    message = refusal("inspect", "a.csv", ranks=3)
    assert "line 20,001: it is not UTF-8" in message
    assert "--encoding" in message
    assert "line 20,001: it is not utf8" in refusal("inspect", "a.csv", "--encoding", "utf8")


def test_what_the_flag_cannot_settle_is_refused():
    Path("a.csv").write_bytes("sex,n\n女,1\n".encode("gbk"))
    assert "could be UTF-8 or gbk" in refusal("inspect", "a.csv", "--encoding", "gbk")
    assert "'ansi' is not a known encoding" in refusal("inspect", "a.csv", "--encoding", "ansi")


def test_utf16_without_a_mark_needs_the_flag():
    frame = towns(["Köln", "Bonn"])
    frame.to_csv("a.csv", index=False, encoding="utf-16-le")
    assert "--encoding" in refusal("inspect", "a.csv")
    assert converted("a.csv", "--encoding", "utf-16-le").equals(frame)


def test_a_pair_and_its_model_may_mix_encodings():
    frame = towns(["Köln", "Orléans"])
    frame.to_csv("a.csv", index=False, encoding="latin-1")
    frame.to_csv("b.csv", index=False)
    flags = ["--target", "y", "--encoding", "latin-1", "--epochs", 2, "--out", "m.h5"]
    found = summary("train", "--train", "a.csv", "--test", "b.csv", *flags)
    assert found["inputs"]["test_only_levels"] == []
    for name in "ab":
        run("predict", "--model", "m.h5", "--data", f"{name}.csv", "--out", f"{name}_out.csv")
    assert Path("a_out.csv").read_text() == Path("b_out.csv").read_text()


def test_margins_and_weights_take_the_flag():
    frame = towns(["Köln", "Orléans"]).assign(key=lambda f: [f"é{i}" for i in f.index])
    frame.to_csv("a.csv", index=False)
    frame[["key"]].assign(weight=1.5).to_csv("w.csv", index=False, encoding="cp1252")
    Path("m.csv").write_bytes("column,level,value\nKöln,Köln,3\nKöln,Orléans,1\n".encode("cp1252"))
    flags = ["--train-weights", "w.csv", "--encoding", "cp1252", "--out", "out.csv"]
    run("kmm", "--train", "a.csv", "--margins", "m.csv", *flags)
    share = np.average(frame["Köln"] == "Köln", weights=pd.read_csv("out.csv").weight)
    assert share == pytest.approx(0.75, abs=1e-4)


def test_byte_strings_are_decoded_by_column():
    names = ["Łódź", "Gdańsk", "Lublin"]
    old, new = ([name.encode(encoding) for name in names] for encoding in ("cp1250", "utf-8"))
    np.save("a.npy", np.array(list(zip(old, new, strict=True)), [("vieillé", "S9"), ("new", "S9")]))
    with h5py.File("a.h5", "w") as file:
        file["vieillé"], file["new"] = np.array(old), np.array(new)
    assert "row 1 is not UTF-8 text; give --encoding" in refusal("inspect", "a.h5")
    for path in "a.npy", "a.h5":
        found = converted(path, "--encoding", "cp1250", ranks=2)
        assert found.to_dict("list") == {"vieillé": names, "new": names}
