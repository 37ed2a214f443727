"""Where a source's files are: in a folder that DVC watches, or on the Hugging Face Hub at a pinned revision."""

from pathlib import Path

from huggingface_hub import snapshot_download

from layoutloop.errors import UserError
from layoutloop.layout.samples import Split
from layoutloop.layout.text_files import numbered_lines
from layoutloop.params.data import FileSource, Pinned
from layoutloop.store import paths

LISTS: dict[str, Split] = {"train.txt": "train", "val.txt": "calibration", "test.txt": "test"}


def read_split_lists(folder: Path) -> dict[str, Split]:
    """RALF's: a folder of train.txt, val.txt and test.txt, with a poster's name on each line."""
    splits: dict[str, Split] = {}
    for name, split in LISTS.items():
        for number, line in numbered_lines(folder / name):
            if splits.setdefault(line.strip(), split) != split:
                raise UserError(f"{folder / name}, line {number}: {line.strip()} is in another list too; remove one")
    return splits


def check_source(name: str, source: FileSource) -> None:
    """What can be known without reading it."""
    key = f"params.yaml: sources.{name}"
    if source.path.parent.parent == paths.HUB:
        if source.revision is None:
            raise UserError(f"{key}.revision is missing; give the data set's commit, so that it cannot change")
    elif source.revision is not None:
        raise UserError(f"{key}.path: with a revision, write {paths.HUB}/OWNER/NAME for the data set's id")
    elif not source.path.exists():
        raise UserError(f"{key}.path: {source.path} does not exist; correct the path")
    elif source.format == "cgl-v2" and source.path.is_file():
        raise UserError(f"{key}.path: name the folder that holds the annotations and the texts")
    if source.format == "coco" and source.domain is None:
        raise UserError(f"{key}.domain is missing; write poster, document or a name of your own")
    if isinstance(source.splits, Pinned):
        source.splits.verify(f"sources.{name}.splits", tuple(LISTS))


def locate(source: FileSource) -> Path:
    """A data set on the Hub is downloaded into Hugging Face's own cache, once."""
    if source.revision is None:
        return source.path
    dataset = "/".join(source.path.parts[-2:])
    try:
        folder = snapshot_download(dataset, repo_type="dataset", revision=source.revision, allow_patterns=source.files)
    except Exception as error:  # the client raises its own errors, its HTTP library's and the disk's
        raise UserError(
            f"cannot download the data set {dataset} at {source.revision} ({type(error).__name__}); check its id, the "
            "revision, the network and, for a gated one, HF_TOKEN"
        ) from error
    return Path(folder)
