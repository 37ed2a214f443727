"""Puts each model's card into its folder.

A card has figures that are measured after the training, so it cannot be part of that stage's output. The folder gets a
link to it instead, which DVC ignores, and which therefore shows the right card after any checkout.
"""

import filecmp
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from layoutloop.store import paths
from layoutloop.store.atomic import set_aside
from layoutloop.store.digests import digest_of


def card_of(model: Path) -> Path:
    return paths.CARDS / f"{model.name}.md"


def link_card(workspace: Path, model: Path) -> None:
    link = workspace / model / paths.CARD
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.exists():
            set_aside(workspace, [model / paths.CARD])
        link.symlink_to(os.path.relpath(card_of(model), model))


def link_cards(workspace: Path, models: Iterable[Path]) -> None:
    """Only where the card is of these very files, or where `dvc pull` has yet to bring both."""
    for model in models:
        folder, card = workspace / model, workspace / card_of(model)
        if (folder / paths.CARD).is_symlink():  # so that its weights need not be read
            continue
        if not folder.exists() or (card.exists() and digest_of([folder]) in card.read_text(encoding="utf-8")):
            link_card(workspace, model)


def drop_spoilt_links(workspace: Path) -> None:
    """Before DVC starts a stage, it turns each link in its outputs into a copy, and fails on a broken one."""
    for model in (workspace / paths.GENERATOR.parent).glob("*/"):
        link, card = model / paths.CARD, workspace / card_of(model)
        with suppress(FileNotFoundError):
            if not link.exists() or (not link.is_symlink() and filecmp.cmp(link, card, shallow=False)):
                link.unlink()
