"""What Prefect costs: a clean `smoke` run under `layoutloop run`, its server's first start included, and under DVC."""

import os
import tempfile
from pathlib import Path

from measuring import Usage, measure

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store.graph import dvc_environment

COMMANDS = {
    "dvc repro": ("-m", "dvc", "repro"),
    "layoutloop run": ("-c", "from layoutloop.cli.main import main; main()", "run"),
}


def nothing_to_do(workspace: Path, command: tuple[str, ...]) -> Usage:
    """The median of five, since one takes only seconds."""
    return sorted((measure(workspace, *command) for _ in range(5)), key=lambda usage: usage.seconds)[2]


def _words(usage: Usage) -> str:
    return f"{usage.seconds:.1f} s, {usage.cpu_seconds:.1f} CPU-s"


def main() -> None:
    os.environ |= dvc_environment()
    os.environ.pop("PREFECT_API_URL", None)
    with tempfile.TemporaryDirectory() as folder:
        usage = {}
        for name, command in COMMANDS.items():
            init_workspace(workspace := Path(folder, name), "smoke")
            usage[name] = measure(workspace, *command), nothing_to_do(workspace, command)
    for name, (clean, again) in usage.items():
        print(f"{name}: {_words(clean)}; with nothing to do, {_words(again)}")
    for case, ours, dvcs in zip(("clean", "nothing to do"), usage["layoutloop run"], usage["dvc repro"], strict=True):
        print(
            f"ratio, {case}: {ours.seconds / dvcs.seconds:.2f}; in CPU time {ours.cpu_seconds / dvcs.cpu_seconds:.2f}"
        )


if __name__ == "__main__":
    main()
