import re

import pytest

from layoutloop.flows import selftest
from tests.pipeline.workspaces import run


@pytest.mark.slow
def test_every_path_passes(tmp_path):
    printed = run(tmp_path, "layoutloop", "selftest").stdout
    passed = re.findall(r"^pass  (.+?) +[\d.]+ \w+ a second", printed, re.MULTILINE)
    assert {"generator", "decoding", "align", "compiling", "resuming", "small-vlm"} < set(passed)
    assert len(passed) == len(printed.splitlines()) - 1 and not list(tmp_path.iterdir())


def test_a_failure_is_named_and_the_later_checks_still_run(monkeypatch, capsys):
    monkeypatch.setattr(selftest.Checks, "all", lambda self: {"decoding": self.decoding, "fid": self.fid})
    assert not selftest.run_checks()
    _, first, second = capsys.readouterr().out.splitlines()
    assert first.startswith("FAIL  decoding") and "holds no model" in first and second.startswith("pass  fid")
