"""Writes a small valid file of each kind into a folder, for the fuzzer to start from."""

import gzip
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
texts = [
    'id,x,city,when,ok\n007,1.5e3,"a,""b""\nc",2024-03-05T10:00:00.5+01:00,true\n8,NA,=1,,FALSE\n',
    "Title\r\n\r\na;b;c\r\n1.234,5 €;13.02.2024;(5%)\r\n;;\r\n2,5;01.02.2024 2:30 PM;−1\r\n",
    '"a" "b"\n"1" 0.5 "x \\"y\\""\n"2" -inf V57\n',
    "# a\tb\nTue, Mar 5, 2024\t1,234\n5th June 99\t12\n",
    "a,b,c\n,kg,m\nx,1,2.5\ny,2,3\na,b,c\n,kg,m\nz,5%,1\n",
    '"Source","x",\n\nland,1990,2000,2010,\nA,0.5,1,2,\nB,1.5,2,3,\n',
    '1.5   2  3.0\t"a b"\n2.5   3  4.0\t"c"\n',
    "# c\n1 qid:2 1:0.5 3:1\n",
    "% c\n@relation r\n",
    '{"a": 1}\n{"a": 2}\n',
    "sep=|\n|0|1\n0|0.12345678901234567|12345678901234567890\n",
]
for number, text in enumerate(texts):
    (folder / f"text{number}").write_text(text)
(folder / "utf16").write_bytes((texts[0] + "9,1,😀,,\n").encode("utf-16"))
(folder / "gzip").write_bytes(gzip.compress(texts[1].encode(), 0) + gzip.compress(b"1;;2\n"))
(folder / "idx").write_bytes(bytes([0, 0, 11, 3, *[0, 0, 0, 2] * 3, *range(16)]))
np.save(folder / "fortran", np.asfortranarray(np.eye(3, dtype=">f2")))
record = [("a", "i8"), ("b", "U3"), ("c", "S2"), ("d", "M8[s]"), ("e", "?"), ("f", "g")]
np.save(folder / "records", np.array([(1, "é", b"x", 5, True, 0.5)] * 2, dtype=record))
