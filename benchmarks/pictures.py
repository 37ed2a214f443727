"""Memory and use of the cores in picture preparation, at two sizes: `python benchmarks/pictures.py [--dinov2]`.

The posters are synthetic, 513 x 750, and have their elements erased. They come with saliency maps, unless `--dinov2`
asks for these to be computed, which takes ten times as long.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import ingest

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.layout.pictures import encode_picture
from layoutloop.params.data import SyntheticSource
from layoutloop.render.blocks import draw_blocks

COUNTS, DESIGNS = (1_000, 10_000), 100
WIDTH, HEIGHT = 513, 750


def write_posters(folder: Path, count: int, with_maps: bool) -> None:
    layouts = [sample.layout for sample in synthesise("it", SyntheticSource(kind="posters", count=DESIGNS, seed=0))]
    pictures = [encode_picture(draw_blocks(layout, (WIDTH, HEIGHT)), "JPEG") for layout in layouts]
    folder.mkdir()
    with (folder / "posters.jsonl").open("w") as file:
        for number in range(count):
            layout = layouts[number % DESIGNS]
            # Bytes after a JPEG's end make each file one of its own, so that no result can be reused.
            (folder / f"{number}.jpg").write_bytes(pictures[number % DESIGNS] + str(number).encode())
            canvas = {"image": f"{number}.jpg"}
            if with_maps:
                (folder / f"{number}.png").write_bytes(layout.canvas.saliency)
                canvas["saliency"] = f"{number}.png"
            corners = layout.edges * (WIDTH, HEIGHT, WIDTH, HEIGHT)
            boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()
            elements = [{"label": label, "box": box} for label, box in zip(layout.labels, boxes, strict=True)]
            file.write(json.dumps({"canvas": canvas, "elements": elements}) + "\n")


def main(with_maps: bool) -> None:
    used = []
    for count in COUNTS:
        with TemporaryDirectory() as scratch:
            write_posters(Path(scratch, "posters"), count, with_maps)
            used.append(usage := ingest(Path(scratch), format="jsonl", path="posters", pictures="erase"))
        print(f"{count:,} posters: {usage}; {usage.cpu_seconds / usage.seconds:.2f} cores busy", flush=True)
    print(f"ten times the posters take {used[1].gigabytes / used[0].gigabytes:.2f} times the memory")


if __name__ == "__main__":
    main("--dinov2" not in sys.argv)
