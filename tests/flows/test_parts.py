import json
from concurrent.futures import ThreadPoolExecutor, wait
from io import StringIO

import pytest
from prefect.logging import disable_run_logger
from rich.console import Console

from layoutloop.flows.progress import Progress, ProgressDisplay, progress_in
from layoutloop.flows.records import Outage
from layoutloop.flows.resources import Claim, Resources
from layoutloop.flows.run_params import next_run, note_finished
from layoutloop.tasks.machine import visible_gpus


def test_no_two_stages_share_a_gpu_and_of_those_that_wait_the_first_in_rank_goes_first():
    resources = Resources(cores=8, gpus=["0", "1", "2"], threads=2, processes=2)
    training = resources.claim("distributed", 0)
    assert training == Claim(4, ("0", "1"))
    with ThreadPoolExecutor() as pool:
        later, sooner = (pool.submit(resources.claim, "distributed", rank) for rank in (2, 1))
        assert not wait([later, sooner], 0.2).done
        assert resources.claim("model", 3) == Claim(2, ("2",))
        assert resources.claim(None, 4) == Claim(2, ())
        resources.release(training)
        assert sooner.result() == training and not later.done()
        resources.release(training)


def test_a_stage_larger_than_the_machine_takes_all_of_it():
    assert Resources(cores=2, gpus=[], threads=8, processes=8).claim("distributed", 0) == Claim(2, ())


@pytest.mark.parametrize(("named", "gpus"), [("3, 5", ["3", "5"]), ("", []), ("-1", [])])
def test_the_users_choice_of_gpus_holds(named, gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert visible_gpus() == gpus


@pytest.mark.parametrize(
    ("line", "progress"),
    [
        ("step 30 of 120, loss -2.5000, 7200 s left", Progress(30, 120, -2.5, 7200)),
        ("step 30 of 120, loss nan, 7 s left", Progress(30, 120, None, 7)),
        ("brief 1 of 2, 3 s left", Progress(1, 2, None, 3)),
        ("bare: 3 of 3 layouts are usable", None),
    ],
)
def test_progress_and_loss_are_read_from_a_stages_lines(line, progress):
    assert progress_in(line) == progress


def test_a_run_is_named_after_what_changed_since_the_last_finished_one(tmp_path):
    def name(params):
        (tmp_path / "params.yaml").write_text(params)
        return next_run(tmp_path).name

    assert name("a: {b: 1, c: [x]}") == "#1 first params"
    note_finished(tmp_path)
    assert name("a: {b: 1, c: [x]}") == "#2 same params"
    assert name("a: {b: 2, c: [x]") == "#3 unreadable params"
    assert name("a: {b: 2, cc: [x]}") == '#4 a.b=2, a.cc=["x"] and 1 more'
    assert [name("a: {b: 2, c: [x]}") for _ in range(2)] == ["#5 a.b=2", "#6 a.b=2"]
    note_finished(tmp_path)
    assert name("a: {b: 2}") == "#7 a.c=unset"


def test_the_display_shows_progress_and_expects_a_stage_to_take_as_long_as_before(tmp_path):
    (tmp_path / "timings.json").write_text('{"split": 600}')
    console = Console(file=StringIO(), force_terminal=True, color_system=None)
    with ProgressDisplay(["split", "generator"], tmp_path / "timings.json", console) as display:
        display.start("split")
        display.start("generator")
        display.advance("generator", 0.25, 7200)
        display.say("split", "[red]typed[/red]")
        display.live.refresh()
    shown = console.file.getvalue()
    assert all(words in shown for words in ("25%  2.0 h left", "0%  10 min left", "[red]typed[/red]"))


def test_a_server_that_keeps_failing_is_asked_ever_more_rarely_until_it_is_back(monkeypatch):
    now, asked = 0, []
    monkeypatch.setattr("layoutloop.flows.records.monotonic", lambda: now)

    @Outage().guard
    def ask():
        nonlocal now
        asked.append(now := now + 1)
        return json.loads("<p>Back soon</p>" if now < 20 else "true")

    with disable_run_logger():
        while now < 30:
            before = now
            ask()
            now += now == before
    assert asked == [1, 2, 4, 8, 18, 28, 29, 30]
