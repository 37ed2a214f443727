"""A stage's tables and picture sheets as Prefect artifacts."""

import hashlib
import re
from pathlib import Path
from typing import cast
from uuid import UUID

from prefect.artifacts import (
    create_image_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)

from layoutloop.flows.records import if_the_server_answers
from layoutloop.report.figures import TABLES, provenance
from layoutloop.report.markdown import as_table, as_text
from layoutloop.report.pages import picture_uri
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.graph import outputs_of, stage_entry


def name_of(workspace: Path) -> str:
    """For deployments and artifacts, which several workspaces may have on one server."""
    words = re.findall("[a-z0-9]+", workspace.name.lower())
    return "-".join([*words, hashlib.sha256(bytes(workspace)).hexdigest()[:6]])


class ProgressBar:
    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.artifact: UUID | None = None

    @if_the_server_answers
    def show(self, share: float) -> None:
        self.artifact = self.artifact or cast(UUID, create_progress_artifact(0, description=self.stage))
        update_progress_artifact(self.artifact, 100 * share)


@if_the_server_answers
def publish_text(workspace: Path, name: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=f"{name}-{name_of(workspace)}", description=name)


@if_the_server_answers
def publish_outputs(workspace: Path, stage: str, *, with_sheets: bool) -> None:
    for path in outputs_of(stage_entry(workspace, stage)):
        if path.parent == paths.SHEETS and with_sheets:
            key, uri = f"{path.stem}-sheet-{name_of(workspace)}", picture_uri((workspace / path).read_bytes())
            create_image_artifact(uri, key=key, description=f"{path.stem} sheet")
        elif path.parent == paths.REPORTS and path.suffix == ".json" and path.stem in TABLES:
            report = read_json(workspace / path)
            if rows := TABLES[path.stem](report):
                origin = "" if path.stem in ("data", "rubric") else provenance(report)
                publish_text(workspace, path.stem, f"{as_table(rows)}\n{as_text(origin)}")
