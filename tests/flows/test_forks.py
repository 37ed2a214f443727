"""One stage under DVC, in forks of the warm process. No Prefect is needed."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from layoutloop.errors import RESULT_MARK
from layoutloop.flows.repro import Order
from layoutloop.flows.warm import WarmProcess
from tests.flows.servers import UNTIL_ALLOWED, assert_nothing_is_left, processes_in, wait_for, write_chain

# A stage of ours that only the warm process knows, so DVC's own command could not run it.
OURS = """import os, sys, time, types
from pathlib import Path

def main():
    print("torch" in sys.modules, os.environ["DVC_STAGE"], os.environ.get("CUDA_VISIBLE_DEVICES"))
    Path("started").touch()
    while not Path("allowed").exists():
        time.sleep(0.1)

sys.modules["layoutloop.tasks.ours"] = types.SimpleNamespace(STAGE=types.SimpleNamespace(main=main))
"""


@pytest.fixture
def folder(tmp_path):
    tmp_path = tmp_path / "work space"
    write_chain(tmp_path, ours="python -m layoutloop.tasks.ours || exit", theirs=f"sleep 600 & {UNTIL_ALLOWED}")
    (tmp_path / "ours.py").write_text(OURS)
    return tmp_path


def start(warm, stage, force=False):
    return warm.start(Order(stage, is_ours=stage == "ours", force=force, may_be_current=True, gpus="3"))


def ending(lifeline, output):
    """What the stage printed, and its result."""
    with lifeline, output:
        printed, _, result = output.read().partition(RESULT_MARK)
    return printed, json.loads(result)


@pytest.mark.parametrize("has_gpu", [False, True])
def test_a_stage_of_ours_runs_in_a_fork_that_has_torch_unless_that_has_started_cuda(folder, has_gpu):
    (folder / "torch.py").write_text(f"class cuda:\n    is_available = lambda: {has_gpu}")
    (folder / "allowed").touch()
    with closing(WarmProcess(folder, ["torch", "missing", "ours"])) as warm:
        assert ending(*start(warm, "ours")) == (f"{not has_gpu} ours 3\n", {"outcome": "ran", "message": ""})


def test_a_stage_says_whether_it_ran_and_a_failure_of_dvc_itself_is_a_mistake(folder):
    (folder / "allowed").touch()
    with closing(WarmProcess(folder, ["dvc.repo", "ours"])) as warm:
        _, result = ending(*start(warm, "theirs"))
        assert result["outcome"] == "mistake" and "ours.txt" in result["message"]
        outcomes = [ending(*start(warm, "ours", force))[1]["outcome"] for force in (False, False, True)]
    assert outcomes == ["ran", "unchanged", "ran"]


def test_killing_the_command_that_dvc_started_kills_the_fork_and_is_a_crash(folder):
    with closing(WarmProcess(folder, ["ours"])) as warm:
        started = start(warm, "ours")
        wait_for((folder / "started").exists)
        next(one for one in processes_in(folder) if one.cmdline()[-1:] == ["layoutloop.tasks.ours"]).kill()
        assert ending(*started)[1]["outcome"] == "crash"
    assert_nothing_is_left(folder)


@pytest.mark.parametrize("stage", ["ours", "theirs"])
def test_a_stage_and_its_children_end_when_their_owner_is_killed(folder, stage):
    (folder / "ours.txt").touch()
    script = f"""from layoutloop.flows.warm import *
kept = WarmProcess(Path.cwd(), ["ours"]).start(Order("{stage}", {stage == "ours"}, False, False, None))
input()"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder, stdin=subprocess.PIPE) as owner:
        wait_for((folder / "started").exists)
        owner.kill()
    assert_nothing_is_left(folder)


@pytest.mark.slow
def test_a_command_that_outlasts_ctrl_c_is_killed_and_leaves_no_lock(tmp_path):
    write_chain(folder := tmp_path / "work space", deaf=f"trap '' INT; {UNTIL_ALLOWED}")
    (folder / "impatient.py").write_text("from layoutloop.flows import repro\nrepro._PATIENCE = 3")
    with closing(WarmProcess(folder, ["impatient"])) as warm:
        lifeline, output = start(warm, "deaf")
        wait_for((folder / "started").exists)
        lifeline.close()
        output.close()
    assert_nothing_is_left(folder)
