"""RALF's split lists: a folder of train.txt, val.txt and test.txt, with a poster's name on each line."""

from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.samples import Split
from layoutloop.layout.text_files import numbered_lines

LISTS: dict[str, Split] = {"train.txt": "train", "val.txt": "calibration", "test.txt": "test"}


def read_split_lists(folder: Path) -> dict[str, Split]:
    splits: dict[str, Split] = {}
    for name, split in LISTS.items():
        for number, line in numbered_lines(folder / name):
            if splits.setdefault(line.strip(), split) != split:
                raise UserError(f"{folder / name}, line {number}: {line.strip()} is in another list too; remove one")
    return splits
