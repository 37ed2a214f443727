"""The pages' terms, and their figures in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML

from layoutloop.models import MODELS
from layoutloop.store import paths

# By its folder's name, what the pages call a model. `--model diffusion` is not the one in the folder `diffusion`.
MODEL_NAMES = {one.folder.name: one.option or one.folder.name for one in MODELS}
MODEL_NAMES[paths.DIFFUSION.name] = "diffusion-base"

# A `mean`, with the `low` and `high` ends of its 95% interval. The ends are None where there is none.
Interval = Mapping[str, Any]

_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    better: Literal["higher", "lower"] | None = None
    share: bool = False

    def value(self, number: float) -> str:
        return f"{number:.1%}" if self.share else f"{number:.3f}"

    def figure(self, one: Interval) -> str:
        ends = "" if one["low"] is None else f" ({self.value(one['low'])} to {self.value(one['high'])})"
        return self.value(one["mean"]) + ends

    def change(self, one: Interval) -> str:
        def signed(number: float) -> str:
            return f"{100 * number:+.1f}" if self.share else f"{number:+.3f}"

        ends = "" if one["low"] is None else f" ({signed(one['low'])} to {signed(one['high'])})"
        return signed(one["mean"]) + (" points" if self.share else "") + ends

    def verdict(self, change: Interval) -> str:
        """Only a change whose interval leaves out 0 counts."""
        if change["low"] is None:
            return "no interval"
        if change["low"] <= 0 <= change["high"]:
            return "no clear change"
        direction = "higher" if change["low"] > 0 else "lower"
        if self.better is None:
            return direction
        return "better" if direction == self.better else "worse"


def is_negligible(change: Interval) -> bool:
    """Whether its interval rules out a change that matters. With too few briefs, none does."""
    return change["low"] is not None and max(-change["low"], change["high"]) <= _NEGLIGIBLE


@cache
def terms() -> dict[str, Term]:
    listed = YAML(typ="safe").load(Path(__file__).with_name("terms.yaml"))
    return {key: Term(**entry) for key, entry in listed.items()}
