"""A GPU that torch sees and has no kernels for, as a V100 is to a build for CUDA 13. It is simulated."""

import logging

import pytest
import torch

from layoutloop.errors import UserError
from layoutloop.params.training import RuntimeParams
from layoutloop.training.runtime import Runtime

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture(autouse=True)
def _old_gpu(monkeypatch):
    def ones(*_, device):
        raise torch.AcceleratorError(f"{NO_KERNEL}\nCUDA kernel errors might be asynchronously reported")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(logging.getLogger("layoutloop"), "propagate", True)


def runtime_on(device):
    return Runtime.alone(RuntimeParams(seed=0, threads=1, device=device, precision="auto"))


def test_auto_falls_to_the_cpu_and_says_why(caplog):
    assert runtime_on("cpu").device.type == "cpu" and not caplog.text
    assert runtime_on("auto").device.type == Runtime.for_inference().device.type == "cpu"
    assert f"running on the CPU, since torch cannot use the GPU ({NO_KERNEL})" in caplog.text


def test_cuda_stops_and_says_why():
    with pytest.raises(UserError, match=rf"runtime\.device is cuda, .*\({NO_KERNEL}\); update"):
        runtime_on("cuda")
