"""Ingests a generated COCO file of PubLayNet's size, against pycocotools' loading of it: `python benchmarks/coco.py`.

It needs 2 GB of disk, and pycocotools about 12 GB of memory.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import ingest, measure

PAGES, BOXES_A_PAGE = 340_000, 9.7
CLASSES = ["text", "title", "list", "table", "figure"]


def write_coco(path: Path, pages: int) -> int:
    """With PubLayNet's keys in their order, and outlines of 5 to 21 corners. Returns the number of boxes."""
    rng, boxes = np.random.default_rng(0), 0
    outlines = [json.dumps([rng.uniform(40, 560, 2 * rng.integers(5, 22)).round(2).tolist()]) for _ in range(5000)]
    images = [
        {"file_name": f"PMC{page:07d}_00001.jpg", "height": 792, "id": page, "width": 612} for page in range(pages)
    ]
    with path.open("w") as file:
        file.write(f'{{"images": {json.dumps(images)}, "annotations": [')
        for page in range(pages):
            count = 1 + min(rng.poisson(BOXES_A_PAGE - 1), 24)
            for box in rng.uniform(10, 300, (count, 4)).round(2).tolist():
                file.write(
                    f'{", " if boxes else ""}{{"segmentation": {outlines[boxes % 5000]}, "area": {box[2] * box[3]}, '
                    f'"iscrowd": 0, "image_id": {page}, "bbox": {box}, "category_id": {1 + boxes % 5}, "id": {boxes}}}'
                )
                boxes += 1
        categories = [{"supercategory": "", "id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
        file.write(f'], "categories": {json.dumps(categories)}}}')
    return boxes


def main(folder: Path) -> None:
    path, ours = folder / "pages.json", {}
    for pages in (PAGES // 10, PAGES):
        boxes = write_coco(path, pages)
        ours[pages] = ingest(folder, format="coco", path=path.name, domain="document")
        print(f"{pages:,} pages, {boxes:,} boxes, {path.stat().st_size / 1e9:.2f} GB: {ours[pages]}", flush=True)
    theirs = measure(folder, "-c", "from pycocotools.coco import COCO; import os; COCO('pages.json'); os._exit(0)")
    print(f"pycocotools: {theirs}")
    print(f"ingesting takes {ours[PAGES].seconds / theirs.seconds:.2f} times as long as pycocotools' loading")
    print(f"a tenth of the file takes {ours[PAGES // 10].seconds / ours[PAGES].seconds:.2f} of the time")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
