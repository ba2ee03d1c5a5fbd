"""The examples of the Python guide, run as they are written."""

import re

from tests.support.doubling import ROOT


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.S
    ):
        exec(example, names)
    assert len(names["games"]) == 2 * 5 * 10
    assert names["fit"].best.p_sat > 0
    assert (tmp_path / "report.html").exists()
