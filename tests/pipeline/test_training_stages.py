"""The stages that train, in two real processes and across a SIGKILL."""

import json
import logging
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
from ruamel.yaml import YAML
from safetensors.numpy import load_file

from layoutloop.errors import UserError
from layoutloop.params.section import read_params
from layoutloop.store import paths
from layoutloop.store.finished import discard_recorded_trainings
from layoutloop.store.tables import CANDIDATES
from layoutloop.tasks import fid, generator
from layoutloop.tasks.training import TrainingStage
from tests.checkout import edit
from tests.pipeline.workspaces import digests, environment, run, run_stages, set_params, states
from tests.studio.servers import free_port

FSDP = {"processes": 2, "strategy": "fsdp", "recompute": True}
PART = re.compile(r"process (\d) of (\d), part (\d+): (\[[\d, ]*\])")


def outputs(workspace):
    return digests(workspace / "data/models"), digests(workspace / paths.CURVES)


def weights_in(folder):
    return {name: weight for path in folder.glob("*.safetensors") for name, weight in load_file(path).items()}


def set_steps(workspace, stage, steps):
    schedule = YAML(typ="safe").load(workspace / "params.yaml")[stage]["train"] | {"steps": steps}
    set_params(workspace, **{stage: {"train": schedule}})
    return schedule


def parts_in(workspace, stage):
    return [
        (int(rank), int(count), int(part), json.loads(rows))
        for rank, count, part, rows in PART.findall(run_stages(workspace, stage).stderr)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["generator", "evaluator", "align", "diffusion_lora"])
def test_by_ddp_or_fsdp_two_processes_share_each_batch_and_no_row_is_drawn_twice_or_dropped(
    workspace, stage, monkeypatch
):
    monkeypatch.setenv("LAYOUTLOOP_LOG", "debug")
    size = set_steps(workspace, stage, 3)["batch_size"]
    alone = [] if stage == "align" else parts_in(workspace, stage)
    set_params(workspace, distributed={"processes": 2, "recompute": stage == "align"})
    shared = sorted(parts_in(workspace, stage), key=lambda entry: entry[2])
    assert [entry[:3] for entry in shared] == [(part % 2, 2, part) for part in range(6)]
    batches = [first[3] + second[3] for first, second in zip(shared[::2], shared[1::2], strict=True)]
    if stage == "align":  # its pairs are sampled, by each process for itself
        assert all(len(set(batch)) == size for batch in batches)
    else:
        assert batches == [rows for *_, rows in alone]
    assert not list((workspace / "data/models").glob("*.partial"))

    if stage != "align":  # which is never sharded
        by_ddp = weights_in(workspace / "data/models" / stage)
        set_params(workspace, distributed=FSDP)
        assert sorted(parts_in(workspace, stage), key=lambda entry: entry[2]) == shared
        by_fsdp = weights_in(workspace / "data/models" / stage)
        assert by_fsdp.keys() == by_ddp.keys()
        assert np.mean(np.concatenate([abs(by_fsdp[name] - by_ddp[name]).ravel() for name in by_ddp]) < 1e-4) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "shared"), [("generator", {}), ("evaluator", FSDP), ("align", {}), ("diffusion_lora", {})], ids=str
)
def test_in_bf16_a_training_keeps_its_weights_in_fp32_and_ends_near_the_exact_ones(workspace, stage, shared):
    folder = paths.ALIGNED if stage == "align" else paths.GENERATOR.with_name(stage)
    if stage == "generator":  # over its usual 120 steps at a high rate, any rounding grows
        set_params(
            workspace, generator={"train": read_params(workspace / paths.PARAMS)[stage]["train"] | {"steps": 20}}
        )
        run_stages(workspace, stage)
    exact = weights_in(workspace / folder)
    set_params(workspace, runtime={"precision": "bf16"}, distributed=shared)
    run_stages(workspace, stage)
    mixed = weights_in(workspace / folder)
    assert {name: one.dtype for name, one in mixed.items()} == {name: one.dtype for name, one in exact.items()}
    assert 0 < np.mean(np.concatenate([abs(mixed[name] - exact[name]).ravel() for name in exact])) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "folders"),
    [
        ("align_diffusion", (paths.DIFFUSION_LORA, paths.DIFFUSION_ALIGNED)),
        ("distil_diffusion", (paths.DIFFUSION_ALIGNED, paths.DIFFUSION_DISTILLED)),
    ],
    ids=["align", "distil"],
)
def test_two_processes_align_and_distil_the_diffusion_model(workspace, stage, folders):
    set_params(workspace, distributed=FSDP, distil_diffusion={"timesteps": [500, 50]})
    run_stages(workspace, stage)
    before, after = (weights_in(workspace / folder) for folder in folders)
    assert before.keys() == after.keys() and 0 < abs(after["final.weight"] - before["final.weight"]).max() < 0.1


@pytest.mark.slow
def test_two_machines_share_a_training(workspace):
    """Both are this one, on loopback."""
    set_params(workspace, distributed={"machines": 2, "strategy": "fsdp"})
    meeting = {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": free_port(), "GLOO_SOCKET_IFNAME": "lo"}

    def machine(rank):
        return run_stages(workspace, "fid", PET_NODE_RANK=rank, LAYOUTLOOP_LOG="debug", **meeting).stderr

    with ThreadPoolExecutor() as pool:
        parts = [{part for *_, part, _ in PART.findall(output)} for output in pool.map(machine, range(2))]
    assert parts == [set("0246"), set("1357")]


@pytest.mark.slow
def test_two_processes_sample_each_brief_once(workspace):
    def briefs():
        return [candidate.id for candidate in CANDIDATES.read(workspace / paths.CANDIDATES)]

    alone, before = briefs(), digests(workspace / paths.CANDIDATES)
    set_params(workspace, distributed={"processes": 2})
    run_stages(workspace, "sample")
    assert sorted(briefs()) == sorted(alone) and max(Counter(alone).values()) == 1
    assert digests(workspace / paths.CANDIDATES) != before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "shared"),
    [("generator", FSDP), *((stage, {}) for stage in ("evaluator", "align", "diffusion_lora", "align_diffusion"))],
    ids=str,
)
def test_a_killed_training_resumes_to_the_weights_and_the_curve_of_an_unbroken_one(workspace, stage, shared):
    set_steps(workspace, stage, 30)
    set_params(workspace, distributed={"checkpoint_seconds": 0, **shared})
    run_stages(workspace, stage)
    unbroken, checkpoints = outputs(workspace), workspace / paths.CHECKPOINTS / stage
    repro = ["dvc", "repro", "--force", "--single-item", stage]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(repro, cwd=workspace, env=environment(cold=bool(shared)), **pipes) as process:
        assert any(line.startswith("step ") and any(checkpoints.glob("*.pt")) for line in process.stderr)
        for one in (process, *process.children(recursive=True)):
            one.kill()
    assert states(workspace)[stage].startswith("stale")
    assert "resuming after step" in run(workspace, *repro).stderr
    assert outputs(workspace) == unbroken
    assert not list(checkpoints.glob("*.pt"))


def test_only_a_change_to_what_a_stage_reads_starts_it_clean(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    first = generator.STAGE.fingerprint()
    set_params(workspace, align={"beta": 0.9}, distributed={"checkpoint_seconds": 1}, runtime={"threads": 2})
    assert generator.STAGE.fingerprint() == first
    set_params(workspace, generator={"open_share": 0.5})
    second = generator.STAGE.fingerprint()
    (workspace / paths.SAMPLES / "00001.parquet").write_bytes(b"more")
    assert len({first, second, generator.STAGE.fingerprint()}) == 3


def test_a_checkpoint_of_other_params_is_set_aside_and_taken_up_when_they_are_back(workspace, monkeypatch, caplog):
    def interrupted(runtime):
        def interrupt(step, _):
            if step == 3:
                raise KeyboardInterrupt

        return fid.train(replace(runtime, record_point=interrupt))

    monkeypatch.chdir(workspace)
    caplog.set_level("INFO", "layoutloop")
    monkeypatch.setattr(logging.getLogger("layoutloop"), "propagate", True)
    unbroken = digests(workspace / paths.FID)
    set_params(workspace, distributed={"checkpoint_seconds": 0})
    with pytest.raises(KeyboardInterrupt):
        training(interrupted).execute()
    (checkpoint,) = (paths.CHECKPOINTS / "fid").iterdir()
    set_params(workspace, runtime={"seed": 7})
    fid.STAGE.execute()
    assert f"{checkpoint} is of other params, data or another version, and is set aside" in caplog.text
    assert checkpoint.exists() and "resuming" not in caplog.text
    set_params(workspace, runtime={"seed": 0})
    fid.STAGE.execute()
    assert "resuming after step" in caplog.text and digests(workspace / paths.FID) == unbroken


def training(train):
    return TrainingStage(
        name="fid",
        description="",
        version=1,
        run=train,
        inputs=fid.STAGE.inputs,
        params=["start_from", "fid"],
        model=paths.FID,
    )


@pytest.mark.parametrize("edited", ["layers: 1\n  train:\n    steps: 5", "layers: [half edited"])
def test_a_finished_training_is_kept_if_its_params_changed_meanwhile(workspace, edited, monkeypatch):
    def train_while_editing(runtime):
        save = fid.train(runtime)
        edit(paths.PARAMS, "layers: 1\n  train:\n    steps: 4", edited)
        return save

    monkeypatch.chdir(workspace)
    set_params(workspace, runtime={"seed": 7})
    fid.STAGE.execute()
    params, trained = paths.PARAMS.read_text(), digests(paths.FID)
    shutil.rmtree(paths.FID)
    with pytest.raises(UserError, match=r"Its model is kept in \.layoutloop/checkpoints/fid/"):
        training(train_while_editing).execute()
    assert not paths.FID.exists()
    paths.PARAMS.write_text(params)
    training(lambda _: pytest.fail("it trained again")).execute()
    assert digests(paths.FID) == trained and not (paths.CHECKPOINTS / "fid").exists()


@pytest.mark.slow
def test_a_finished_training_is_kept_until_dvc_has_recorded_it(workspace):
    set_params(workspace, runtime={"seed": 7})
    run_stages(workspace, "fid", DVC_STAGE="fid")  # as if DVC were killed while it hashed the model
    trained, done = digests(workspace / paths.FID), run(workspace, "dvc", "repro", "--single-item", "fid")
    assert "taking the training that was finished" in done.stderr and digests(workspace / paths.FID) == trained
    (finished,) = (workspace / paths.CHECKPOINTS / "fid").iterdir()
    other = shutil.copytree(finished, finished.with_name("other-finished"))
    (other / "model/more.json").write_text("the same curve, and another model")
    discard_recorded_trainings(workspace)
    assert list(finished.parent.iterdir()) == [other]
