"""Copies a workspace's models and cards into the package: `python scripts/pack_starter.py WORKSPACE`."""

import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

from layoutloop.model_sets import STARTER_MODELS
from layoutloop.store import paths

MODELS = (paths.GENERATOR, paths.EVALUATOR, paths.ALIGNED, paths.DIFFUSION_LORA, paths.FID)
ORIGIN = """
## As a starter model

These commands made it. The last rounds the weights to 16 bits. The figures and the digest above are from before that.

    layoutloop init starter-models --preset starter
    layoutloop run --workspace starter-models
    python scripts/pack_starter.py starter-models
"""


def main(workspace: Path) -> None:
    for model in MODELS:
        packed = STARTER_MODELS / model.name
        shutil.rmtree(packed, ignore_errors=True)
        shutil.copytree(workspace / model, packed)
        for path in packed.glob("*.safetensors"):
            save_file({name: one.half() for name, one in load_file(path).items()}, path, {"format": "pt"})
            shutil.copymode(packed / paths.MANIFEST, path)
        with (packed / paths.CARD).open("a", encoding="utf-8") as card:
            card.write(ORIGIN)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
