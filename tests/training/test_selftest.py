from layoutloop.flows import selftest


def test_a_failure_is_named_and_the_later_checks_still_run(monkeypatch, capsys):
    monkeypatch.setattr(selftest.Checks, "all", lambda self: {"decoding": self.decoding, "fid": self.fid})
    assert not selftest.run_checks()
    _, first, second = capsys.readouterr().out.splitlines()
    assert first.startswith("FAIL  decoding") and "holds no model" in first and second.startswith("pass  fid")
