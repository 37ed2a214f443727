import os
import subprocess
import sys

import pytest
from dvc.config import Config

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.telemetry import SWITCHES
from tests.checkout import ROOT

ASK_EACH_LIBRARY = """
import layoutloop
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
from prefect.settings import get_current_settings

prefect = get_current_settings()
print(
    not HF_HUB_DISABLE_TELEMETRY,
    prefect.server.analytics_enabled,
    prefect.cloud.enable_orchestration_telemetry,
)
"""


def test_each_library_finds_its_telemetry_off():
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    done = subprocess.run([sys.executable, "-c", ASK_EACH_LIBRARY], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["False"] * 3, done.stderr


@pytest.mark.parametrize("in_checkout", [True, False])
def test_plain_dvc_neither_reports_nor_looks_for_updates(tmp_path, in_checkout):
    if not in_checkout:
        init_workspace(tmp_path, "smoke")
    core = Config(str((ROOT if in_checkout else tmp_path) / ".dvc"))["core"]
    assert (core["analytics"], core["check_update"]) == (False, False)
