"""Layout generation, evaluation and alignment."""

from importlib import import_module
from typing import Any

from layoutloop.processes import without_collections
from layoutloop.telemetry import switch_off_telemetry

switch_off_telemetry()

# Resolved on first use, so that a command that needs no model does not load torch.
_EXPORTS = {
    "Brief": "layoutloop.layout.records",
    "Designer": "layoutloop.designer.designer",
    "Layout": "layoutloop.layout.records",
    "Template": "layoutloop.adapting.template",
    "UserError": "layoutloop.errors",
}
__all__ = ["Brief", "Designer", "Layout", "Template", "UserError"]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'layoutloop' has no attribute {name!r}")
    with without_collections():
        return getattr(import_module(_EXPORTS[name]), name)
