"""Copies models with their cards into the package: `python scripts/pack_starter.py WORKSPACE PRESET MODEL...`."""

import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

from layoutloop.model_sets import STARTER_MODELS
from layoutloop.store import paths

ORIGIN = """
## As a starter model

These commands made it. The last rounds the weights to 16 bits. The figures and the digest above are from before that.

    layoutloop init starter-models --preset {preset}
    layoutloop run --workspace starter-models
    python scripts/pack_starter.py starter-models {preset} {name}
"""


def main(workspace: str, preset: str, first: str, *others: str) -> None:
    for name in (first, *others):
        packed = STARTER_MODELS / name
        shutil.rmtree(packed, ignore_errors=True)
        # Its list of training layouts is larger than its weights, and they are all synthetic.
        unlisted = shutil.ignore_patterns(str(paths.TRAINED_ON))
        shutil.copytree(Path(workspace, paths.GENERATOR.with_name(name)), packed, ignore=unlisted)
        for path in packed.glob("*.safetensors"):
            save_file({key: one.half() for key, one in load_file(path).items()}, path, {"format": "pt"})
            shutil.copymode(packed / paths.MANIFEST, path)
        with (packed / paths.CARD).open("a", encoding="utf-8") as card:
            card.write(ORIGIN.format(preset=preset, name=name))


if __name__ == "__main__":
    main(*sys.argv[1:])
