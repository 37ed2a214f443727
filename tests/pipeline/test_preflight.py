"""What a run checks before its first training. The GPUs are stand-ins, and the servers are on loopback."""

import hashlib
import json
import os
import shutil
import socket
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from transformers import LlavaConfig

from layoutloop.errors import UserError
from layoutloop.scaffold.presets import preset_params
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.tasks import machine, preflight
from layoutloop.tasks.due_stages import Repro, due_stages
from layoutloop.tasks.preflight import check_run
from tests.builders import schedule, write_json
from tests.checkout import ROOT
from tests.pipeline.workspaces import run, set_params
from tests.reasoning import conftest as chat
from tests.reasoning.conftest import failed, said

server = chat.server

GB = 10**9
GRAPH = {
    "check": set(),
    "split": {"check"},
    "describe": {"split"},
    "generator": {"split"},
    "diffusion": {"split"},
    "fid": {"split"},
    "sample": {"generator", "diffusion"},
    "reasoning": {"sample"},
    "evaluator": {"reasoning"},
    "align": {"evaluator"},
    "align_diffusion": {"evaluator"},
    "evaluate_evaluator": {"evaluator"},
}
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver"
TORCH = """
from types import SimpleNamespace as N

def init():
    if {error!r}:
        raise RuntimeError({error!r})

def compile(function, mode):
    if not {compiles}:
        raise RuntimeError("Failed to find C compiler. Please specify via CC environment variable.")
    return lambda _: None

__version__, version = "2.13.0", N(cuda={cuda!r})
cuda = N(init=init, device_count=lambda: {count}, get_device_properties=lambda _: N(total_memory={memory}))
ones = lambda *_, device: N(add=lambda _: N(item=lambda: 2))
"""


def check(*stale, **sections):
    set_params(Path(), **sections)
    return check_run(due_stages(GRAPH, stale or ["split"]))


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """A smoke workspace's params, on a machine whose `memory`, free `disk` and `gpus` a test may set."""

    def gpus(count, memory=80 * GB, error=None, cuda="13.0", compiles=True):
        (folder := tmp_path / "stand-ins").mkdir(exist_ok=True)
        (folder / "nvidia-smi").write_text("#!/bin/sh\n" + "".join(f"echo GPU-{one}\n" for one in range(count)))
        (folder / "nvidia-smi").chmod(0o755)
        error = error if count else "No CUDA GPUs are available"
        (folder / "torch.py").write_text(
            TORCH.format(count=count, memory=memory, error=error, cuda=cuda, compiles=compiles)
        )
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        monkeypatch.setenv("PYTHONPATH", str(folder))

    state = SimpleNamespace(gpus=gpus, memory=1000 * GB, disk=1000 * GB)
    paths.PARAMS.write_text(preset_params("smoke"))
    shutil.copy(ROOT / paths.GRAPH, paths.GRAPH)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(preflight, "host_memory", lambda: state.memory)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=state.disk))
    gpus(0)
    return state


@pytest.fixture
def llava(generator, tmp_path):
    """A folder with the shape of LLaVA-1.5-7B, whose files of weights are empty."""
    generator.vlm.processor.save_pretrained(folder := tmp_path / "llava")
    LlavaConfig().save_pretrained(folder)
    write_json(folder / "model.safetensors.index.json", {"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})
    for name in ("1.safetensors", "2.safetensors"):
        (folder / name).touch()
    return {"model": str(folder), "revision": "main", "picture_size": 336, "processor": {}}


def test_a_small_run_without_a_gpu_passes_in_silence_and_starts_no_torch(computer, monkeypatch):
    monkeypatch.setattr(preflight, "try_gpus", lambda *_, **__: pytest.fail("it imported torch"))
    assert check() == []


def test_every_batch_that_does_not_divide_is_named_unless_its_training_takes_no_step(computer):
    halved = {"processes": 2, "accumulation": 4}
    with pytest.raises(
        UserError, match=r"8 parts .* multiple of 8 in align\.train \(4\), align_diffusion\.train \(4\)\."
    ):
        check(distributed=halved)
    assert check("fid", runtime={"device": "cpu"}) == []
    assert check("align_diffusion", align_diffusion={"method": None}) == []
    start = {"models": "starter", "known_sources": ["posters", "products", "adverts"]}
    assert check("fid", fid={"train": schedule(1, 3, "adamw", 0.1)}, start_from=start) == []
    with pytest.raises(UserError, match=r"fid\.train \(3\)"):
        check("fid", start_from={"known_sources": ["products"]})


def test_real_documents_are_news_to_the_networks_that_leave_out_synthetic_ones(computer):
    start = {"models": "starter", "known_sources": ["posters", "products", "adverts"]}
    pages = {"format": "coco", "path": "pages.json", "domain": "document", "origin": "real"}
    odd = {"distributed": {"processes": 2}, "fid": {"train": schedule(1, 3, "adamw", 0.1)}}
    with pytest.raises(UserError, match=r"fid\.train \(3\)"):
        check("fid", sources={"pages": pages}, start_from=start, runtime={"device": "cpu"}, **odd)


def test_a_run_that_trains_nothing_is_never_stopped_nor_one_whose_user_says_so(computer, monkeypatch):
    assert check("check", "describe", "evaluate_evaluator", distributed={"processes": 7}) == []
    with pytest.raises(UserError, match="set LAYOUTLOOP_CHECKS=off"):
        check()
    monkeypatch.setenv("LAYOUTLOOP_CHECKS", "off")
    assert check() == []


def test_each_process_needs_a_gpu_of_its_own(computer):
    computer.gpus(2)
    assert check(distributed={"processes": 2}) == []
    with pytest.raises(UserError, match="processes is 4, but only 2 GPUs are visible; set it to 2"):
        check(distributed={"processes": 4})
    assert check(runtime={"device": "cpu"}) == []


def test_a_gpu_that_torch_cannot_use_stops_the_run_unless_the_cpu_was_meant(computer, monkeypatch):
    computer.gpus(1, error=OLD_DRIVER)
    with pytest.raises(UserError, match=r"too old \(found version 12040\)\); update the NVIDIA driver .* CUDA 13\.0"):
        check()
    with monkeypatch.context() as hidden:
        hidden.setenv("CUDA_VISIBLE_DEVICES", "")
        assert check() == []
    computer.gpus(2, error="Torch not compiled with CUDA enabled", cuda=None)
    (warning,) = check()
    assert "install a build of torch for CUDA" in warning
    with pytest.raises(UserError, match="not compiled with CUDA"):
        check(distributed={"processes": 2})


def test_a_run_that_asks_for_cuda_needs_a_gpu(computer):
    with pytest.raises(UserError, match=r"runtime\.device is cuda, but no GPU was found \(No CUDA GPUs"):
        check(runtime={"device": "cuda"})
    computer.gpus(1)
    assert check() == []


def test_compiling_is_tried_before_the_first_training_if_a_later_stage_compiles(computer):
    computer.gpus(1, compiles=False)
    assert check() == []
    with pytest.raises(UserError, match=r"cannot compile for the GPU \(Failed to find C compiler\); install"):
        check("diffusion", diffusion_sampler={"compile": True})
    assert check("fid") == []
    computer.gpus(1)
    assert check("diffusion") == []


@pytest.mark.slow
def test_the_real_torch_gives_either_its_gpus_or_its_reason():
    trial = machine.try_gpus(1)
    assert trial.torch.startswith("2.") and bool(trial.memory) != bool(trial.error)


def test_a_containers_limit_counts_as_its_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "_MEMORY_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    whole = machine.host_memory()
    limit.write_text("1000\n")
    assert whole - machine.host_memory() == machine.psutil.virtual_memory().total - 1000


def test_a_7b_model_is_set_against_the_gpus_the_memory_and_the_disk(computer, llava):
    """Its 7.06e9 weights take 28.3 GB, with AdamW's state 84.8 GB, and with their gradients too 113 GB."""
    computer.gpus(8)
    training = {"train": schedule(1, 8, "adamw", 0.1)}
    sections = {"generator": {"pretrained": llava, **training}, "align": training, "align_diffusion": training}
    with pytest.raises(UserError, match=r"generator needs at least 113\.0 GB .* there is 80\.0 GB; use several GPUs"):
        check(**sections)
    assert check(distributed={"processes": 8, "strategy": "fsdp"}) == []
    computer.memory, computer.disk = 200 * GB, 100 * GB
    with pytest.raises(UserError, match=r"\(1\) .* 229\.2 GB of memory.*\(2\) .* 169\.5 GB of disk .* free some"):
        check()
    computer.memory, computer.disk = 300 * GB, 1000 * GB
    (warning,) = check()
    assert "229.2 GB of memory, and there is 300.0 GB, which may prove too little" in warning
    computer.gpus(1)
    assert check(distributed={"processes": 1}, generator={"lora_rank": 8}, evaluator={"lora_rank": 8}) == []


def test_a_backbone_that_cannot_be_loaded_is_named_if_it_is_needed(computer, llava):
    (Path(llava["model"]) / "2.safetensors").unlink()
    with pytest.raises(UserError, match=r"generator\.pretrained: cannot load .*llava \(found no 2\.safetensors\)"):
        check(generator={"pretrained": llava})
    assert check("evaluator") == check(start_from={"models": "starter"}) == []
    write_json(Path(llava["model"], "config.json"), {"model_type": "llama"})
    with pytest.raises(UserError, match="AutoModelForImageTextToText"):
        check(start_from={"models": None})
    encoder = {"dinov2": str(Path.cwd()), "revision": "main"}
    with pytest.raises(UserError, match=r"evaluator\.encoder: .*found no model\.safetensors"):
        check("evaluator", evaluator={"branches": ["drawing"], "encoder": encoder})


@pytest.mark.slow
def test_a_backbone_on_the_hub_is_checked_without_fetching_its_weights(llava, tmp_path):
    class Hub(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            asked.append((self.command, name := path.rpartition("/")[2]))
            return str(Path(llava["model"], name))

        def end_headers(self):
            self.send_header("ETag", hashlib.sha256(asked[-1][1].encode()).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("X-Error-Code", "" if Path(llava["model"], asked[-1][1]).exists() else "EntryNotFound")
            super().end_headers()

    asked, pretrained = [], llava | {"model": "them/llava"}
    script = "from layoutloop.tasks.pretrained_files import *; print(count_weights(Pretrained(**{})))"
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": tmp_path / "cache"}
        variables |= {"HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        done = run(tmp_path, sys.executable, "-c", script.format(pretrained), **variables)
        hub.shutdown()
    assert int(done.stdout) == pytest.approx(7.06e9, rel=0.002)
    assert [command for command, name in asked if name == "2.safetensors"] == ["HEAD"]


def test_each_teacher_and_judge_gets_one_small_call_if_a_training_comes_before_its_stage(computer, server):
    teachers = {role: server.endpoint | {"model": role} for role in ("vision", "text")}
    judges = {"mine": server.endpoint | {"model": "judge", "sees_pictures": False}}
    assert check(teachers=teachers, judges=judges, calls={"per_minute": 1e6}) == []
    sent = {body["model"]: json.dumps(body) for body, _ in server.requests}
    assert len(server.requests) == 3 and max(map(len, sent.values())) < 1500
    assert [model for model, body in sent.items() if "image_url" in body] == ["vision"]
    server.requests.clear()
    assert check("reasoning") == check("fid") == []
    assert [body["model"] for body, _ in server.requests] == ["judge"]


def test_all_that_is_wrong_with_the_endpoints_is_told_at_once_and_a_busy_one_only_warns(computer, server):
    teachers = {"text": server.endpoint, "vision": server.endpoint | {"key_variable": "UNSET_KEY"}}
    server.answer = lambda _: failed(402, "Insufficient Balance")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        judge = server.endpoint | {"url": f"http://127.0.0.1:{closed.getsockname()[1]}", "sees_pictures": True}
        every = r"text: .*Insufficient Balance.*vision: .*UNSET_KEY.*judges\.mine: .*no connection.*is running"
        with pytest.raises(UserError, match=every):
            check(teachers=teachers, judges={"mine": judge}, calls={"per_minute": 1e6})
    server.script, server.answer = [said("Let me", "length")], lambda _: failed(503, "Overloaded")
    cut, busy = check(teachers={"vision": server.endpoint}, judges={"mine": judge | server.endpoint})
    assert "raise its max_tokens" in cut and "judges.mine could not be checked" in busy and "Overloaded" in busy


@pytest.mark.parametrize(
    ("arguments", "running", "due"),
    [
        ("repro", "check", {"evaluator", "align", "align_diffusion", "evaluate_evaluator"}),
        (
            "exp run -S align.beta=1 --name mine",
            "fid",
            {"fid", "evaluator", "align", "align_diffusion", "evaluate_evaluator"},
        ),
        ("-q repro dvc.yaml:align", "sample", {"sample", "reasoning", "evaluator", "align"}),
        ("repro describe", "check", set()),
        ("repro --no-run-cache -kf fid", "check", {"split", "fid"}),
        ("repro --downstream fid", "fid", {"fid"}),
    ],
)
def test_under_plain_dvc_only_what_its_targets_need_is_due(computer, arguments, running, due):
    write_json(paths.MANIFEST, {"format": 1})
    locked = {stage: {"params": {"params.yaml": {"runtime.seed": 0}}} for stage in GRAPH}
    write_json(paths.LOCK, {"stages": locked | {"evaluator": {"params": {"params.yaml": {"evaluator.patience": 9}}}}})
    assert Repro.parsed("", arguments.split()).due(GRAPH, running).keys() == due


def test_the_trainings_of_one_plain_run_ask_a_teacher_once(computer, server, monkeypatch):
    set_params(Path(), teachers={"vision": server.endpoint, "text": server.endpoint})
    monkeypatch.setattr(preflight, "read_graph", lambda _: GRAPH)
    for calls, identity in enumerate(("first", "second"), start=1):
        monkeypatch.setattr(Repro, "around_this_process", partial(Repro.parsed, identity, ["repro"]))
        for stage in ("check", "generator", "diffusion"):
            preflight.check_from_stage(stage)
        assert len(server.requests) == calls


def test_one_stage_alone_looks_no_further():
    assert Repro.parsed("", ["--wait-for-lock", "repro", "--single-item", "generator"]) is None


def without_credit(folder, server):
    server.answer = lambda _: failed(429, "You exceeded your current quota.", "insufficient_quota")
    set_params(folder, teachers={"vision": server.endpoint, "text": server.endpoint})
    return partial(run, folder)


@pytest.mark.slow
def test_either_command_stops_before_any_data_is_made_and_a_target_that_trains_nothing_runs(server, tmp_path):
    init_workspace(folder := tmp_path / "work", "smoke")
    command, message = without_credit(folder, server), "error: the run would fail later: teachers.vision: mock at"
    assert message in command("dvc", "repro", expect=255).stderr
    assert command("layoutloop", "run", expect=2).stderr.splitlines()[-1].startswith(message)
    assert len(server.requests) == 2 and not (folder / paths.SOURCES).exists()
    assert "it runs on the CPU" in command("dvc", "repro", "synthesise@products").stderr
    assert len(server.requests) == 2


@pytest.mark.slow
def test_with_params_checked_already_the_first_training_checks_the_rest_of_the_run(server, workspace):
    set_params(workspace, generator={"open_share": 0.5})
    command = without_credit(workspace, server)
    command("dvc", "repro", "check")
    refusal = command("dvc", "repro", expect=255).stderr
    assert "would fail later: teachers.vision" in refusal and "its model runs on" not in refusal


def test_a_run_says_where_each_model_runs(finished):
    lines = (finished.parent / "run.log").read_text().splitlines()
    told = {line.split()[0] for line in lines if "its model runs on the " in line and "in fp32" in line}
    assert {"generator", "sample", "evaluate_generator", "evaluate_diffusion"} < told and "split" not in told
