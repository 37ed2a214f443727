"""A stage's progress, tables and picture sheets as Prefect artifacts."""

import hashlib
import math
import re
import threading
import time
from itertools import takewhile
from pathlib import Path
from typing import cast
from uuid import UUID

from prefect import get_client
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.client.schemas.actions import ArtifactUpdate

from layoutloop.flows.progress import WARNING_PREFIX, Progress
from layoutloop.flows.records import if_the_server_answers
from layoutloop.report.figures import TABLES, Rows, provenance
from layoutloop.report.markdown import as_table, as_text
from layoutloop.report.pages import picture_uri
from layoutloop.report.plots import plot_uri
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.graph import outputs_of, stage_entry

_UPDATE_SECONDS = 5
_MOST_FIGURES = 5  # in a row of a table. Prefect lets a wider one run over its side panel
_DRAWING = threading.Lock()  # matplotlib draws one figure at a time


def name_of(workspace: Path) -> str:
    """For deployments and artifacts, which several workspaces may have on one server."""
    words = re.findall("[a-z0-9]+", workspace.name.lower())
    return "-".join([*words, hashlib.sha256(bytes(workspace)).hexdigest()[:6]])


def _as_picture(uri: str) -> str:
    """In Markdown, since an image artifact's page prints the whole URI across its other text."""
    return f"![]({uri})"


def _as_narrow_tables(rows: Rows) -> str:
    """Each repeats the columns that name a row."""
    names = list(takewhile(lambda key: isinstance(rows[0][key], str), rows[0]))
    figures = list(rows[0])[len(names) :]
    parts = [figures[start : start + _MOST_FIGURES] for start in range(0, len(figures) or 1, _MOST_FIGURES)]
    return "\n".join(as_table([{key: row.get(key) for key in names + part} for row in rows]) for part in parts)


class LiveProgress:
    """A running stage's progress bar and loss curve. Each is one artifact, which is updated in place."""

    def __init__(self, stage: str) -> None:
        self.stage, self.shown_at = stage, -math.inf
        self.unshown: Progress | None = None
        self.losses: list[tuple[int, float]] = []
        self.bar: UUID | None = None
        self.curve: UUID | None = None

    def add(self, progress: Progress) -> None:
        self.unshown = progress
        if progress.loss is not None:
            earlier = [point for point in self.losses if point[0] < progress.done]  # a stage may train twice
            self.losses = [*earlier, (progress.done, progress.loss)]
        if time.monotonic() - self.shown_at >= _UPDATE_SECONDS:
            self.show()

    def show(self) -> None:
        if self.unshown:
            self._publish(self.unshown)
            self.unshown, self.shown_at = None, time.monotonic()

    @if_the_server_answers
    def _publish(self, progress: Progress) -> None:
        self.bar = self.bar or cast(UUID, create_progress_artifact(0, description=self.stage))
        update_progress_artifact(self.bar, 100 * progress.share)
        if progress.loss is None:
            return
        caption = f"Loss {progress.loss:.4f} at step {progress.done} of {progress.total}. Lower is better."
        with _DRAWING:
            picture = f"{caption}\n\n{_as_picture(plot_uri({'loss': self.losses}, 'step', 'loss'))}"
        if self.curve is None:
            self.curve = cast(UUID, create_markdown_artifact(picture, description=f"{self.stage} loss"))
        else:
            with get_client(sync_client=True) as client:
                client.update_artifact(self.curve, ArtifactUpdate(data=picture))


@if_the_server_answers
def publish_text(workspace: Path, name: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=f"{name}-{name_of(workspace)}", description=name)


def publish_summary(workspace: Path, lines: list[str]) -> None:
    """As a list, whose lines wrap, with the warnings first."""
    warnings = [line for line in lines if line.startswith(WARNING_PREFIX)]
    items = [f"**{as_text(line)}**" for line in warnings] + [as_text(line) for line in lines if line not in warnings]
    publish_text(workspace, "summary", "".join(f"- {item}\n" for item in items))


@if_the_server_answers
def publish_outputs(workspace: Path, stage: str, *, with_sheets: bool) -> None:
    for path in outputs_of(stage_entry(workspace, stage)):
        if path.parent == paths.SHEETS and with_sheets:
            key, uri = f"{path.stem}-sheet-{name_of(workspace)}", picture_uri((workspace / path).read_bytes())
            create_markdown_artifact(_as_picture(uri), key=key, description=f"{path.stem} sheet")
        elif path.parent == paths.REPORTS and path.suffix == ".json" and path.stem in TABLES:
            report = read_json(workspace / path)
            if rows := TABLES[path.stem](report):
                origin = "" if path.stem in ("data", "rubric") else provenance(report)
                publish_text(workspace, path.stem, f"{_as_narrow_tables(rows)}\n{as_text(origin)}")
