"""Tells the run's page, which is a finished file, that it no longer describes the workspace's models."""

from pathlib import Path

from layoutloop.models import MODEL_FOLDERS
from layoutloop.store import paths
from layoutloop.store.cards import card_of


def note_outdated_models(workspace: Path) -> None:
    """Writes or removes a stylesheet that the page links to, and that reveals its notice.

    A stage clears its model's folder before it trains or restores it. So one without the link to its card has changed.
    """
    described = (model for model in MODEL_FOLDERS if (workspace / card_of(model)).exists())
    outdated = [model.name for model in described if not (workspace / model / paths.CARD).is_symlink()]
    notice = workspace / paths.OUTDATED_NOTICE
    if not outdated:
        notice.unlink(missing_ok=True)
        return
    names = "".join(f".outdated code[data-model={name}] {{ display: inline }}\n" for name in outdated)
    notice.parent.mkdir(exist_ok=True)
    notice.write_text(f"p.outdated {{ display: block }}\n{names}", encoding="utf-8")
