from pathlib import Path

from layoutloop.store import paths


def start_snapshot(workspace: Path) -> None:
    """DVC needs the folder even before the first label. An empty one in place of a versioned one would replace it."""
    if not (workspace / paths.LABEL_POINTER).exists():
        (workspace / paths.LABEL_SNAPSHOT).mkdir(parents=True, exist_ok=True)
