"""The tutorial's commands, run as they are written."""

import os
import re
import subprocess
import sys

from harness import ONE_NODE, PROGRAM, ROOT


def test_the_tutorial_runs_and_its_weights_help():
    environment = os.environ | ONE_NODE | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    environment["OMPI_MCA_orte_tmpdir_base"] = os.getcwd()
    interpreters = {"sh": ["sh", "-e"], "python": [sys.executable]}
    text = (ROOT / "docs" / "tutorial.md").read_text()
    printed = {"sh": "", "python": ""}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        command = [*interpreters[language], "-c", code]
        printed[language] += subprocess.check_output(
            command, env=environment, stdin=subprocess.DEVNULL, text=True
        )
    unweighted, weighted = map(float, printed["python"].split())
    assert weighted < unweighted / 2
    assert os.path.exists("predictions.csv")
    at_face_value, realigned = map(float, re.findall(r"\bMSE ([\d.]*\d)", printed["sh"])[1::2])
    assert 1.5 < at_face_value < 2.5 and realigned < 0.2
    assert len(re.findall(r"^  2026-03-(2[7-9]|3\d) .* income$", printed["sh"], re.MULTILINE)) == 5
    intervals = re.findall(r"^  hours .* (\S+) to (\S+)$", printed["sh"], re.MULTILINE)
    for (low, high), truth in zip(intervals, (4.07, 4.07, -0.5), strict=True):
        assert truth - 0.3 < float(low) < truth < float(high) < truth + 0.3
