"""What Prefect costs: a clean `smoke` run under `layoutloop run`, its server's first start included, and under DVC."""

import os
import tempfile
from pathlib import Path

from measuring import measure

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store.graph import dvc_environment

COMMANDS = {
    "dvc repro": ("-m", "dvc", "repro"),
    "layoutloop run": ("-c", "from layoutloop.cli.main import main; main()", "run"),
}


def main() -> None:
    os.environ |= dvc_environment()
    os.environ.pop("PREFECT_API_URL", None)
    with tempfile.TemporaryDirectory() as folder:
        usage = {}
        for name, command in COMMANDS.items():
            init_workspace(workspace := Path(folder, name), "smoke")
            usage[name] = measure(workspace, *command), measure(workspace, *command)
    for name, (clean, again) in usage.items():
        print(
            f"{name}: {clean.seconds:.0f} s, {clean.cpu_seconds:.0f} CPU-s; with nothing to do, {again.seconds:.1f} s"
        )
    print(f"ratio: {usage['layoutloop run'][0].seconds / usage['dvc repro'][0].seconds:.2f}")


if __name__ == "__main__":
    main()
