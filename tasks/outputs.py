"""What a stage does with its earlier outputs before it runs.

DVC would delete them, with whatever a user put there, before any of our code has started. So every output is `persist`
in dvc.yaml, and its stage clears it. That turns off DVC's run cache, so the stage also restores an earlier result.
"""

import fcntl
import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutloop.store import paths
from layoutloop.store.atomic import read_json, replacing_folder, set_aside, write_bytes, write_json
from layoutloop.store.cards import drop_spoilt_links, link_cards
from layoutloop.store.digests import digest_of, files_in, md5_of
from layoutloop.store.graph import COMMAND, Entry, dvc_above, dvc_cache, our_stages
from layoutloop.store.tables import is_shard

if TYPE_CHECKING:
    from layoutloop.tasks.stage import Stage

log = logging.getLogger("layoutloop")

_DVC_LOCK = Path(".dvc/tmp/lock")
_FORCING = re.compile(r"-[a-z]*f[a-z]*|--force|--no-run-cache")
_CURVE_FILES = (f"{paths.CURVES}/*/metrics.json", f"{paths.CURVES}/*/plots/metrics/*.tsv")


def make_way(stage: "Stage", *key: str) -> bool:
    """Sets aside what the stage did not write. Returns whether its outputs are restored, so that it need not run."""
    name, outputs, inputs = "@".join([stage.name, *key]), stage.output_paths(*key), list(map(Path, stage.inputs))
    if os.environ.get("DVC_STAGE", "").rpartition(":")[2] != name or "LOCAL_RANK" in os.environ:
        return False
    drop_spoilt_links(Path())
    locked = _remembered_lock().get(name, {})
    # If dvc.lock says what it did at the stage's last start, DVC has not recorded that run.
    start, recorded = paths.STARTS / f"{name}.json", _digests(locked, "outs")
    was_stopped = start.exists() and read_json(start) == _named(locked)
    whole = [_keep_users_files(output, recorded.get(str(output)), was_stopped=was_stopped) for output in outputs]
    write_json(start, _named(locked))
    if stage.persists:
        return False
    for output in outputs:
        if output.is_dir() and not output.is_symlink():
            shutil.rmtree(output)
        output.unlink(missing_ok=True)
    version, values = json.loads(stage.settings(*key))
    params = {str(paths.PARAMS): values, str(paths.MANIFEST): {stage.version_key: version}}
    results = _results_of(COMMAND + " ".join([stage.name, *key]), params)
    if not results.exists() or not all(map(Path.exists, inputs)) or _is_forced():
        return False
    result = results / _named({str(path): md5_of(path) for path in inputs})
    if locked and all(whole) and result == _result_of(locked):  # nothing has changed, so DVC was forced
        return False
    made = read_json(result) if result.exists() else {}
    if is_restored := made.keys() == set(map(str, outputs)) and _restore(made):
        log.info("%s is restored from DVC's cache", name)
    return is_restored


def remember(workspace: Path, entries: Iterable[Entry]) -> None:
    """Notes which outputs each of these entries of dvc.lock had, by its params and inputs."""
    for entry in entries:
        result, made = workspace / _result_of(entry), _digests(entry, "outs")
        if not result.exists() or read_json(result) != made:
            write_json(result, made)


def _remembered_lock() -> dict[str, Entry]:
    with ExitStack() as held:
        with suppress(FileNotFoundError):  # another stage's DVC holds this while it rewrites dvc.lock in place
            fcntl.flock(held.enter_context(_DVC_LOCK.open()), fcntl.LOCK_EX)
        entries = our_stages(paths.LOCK)
        remember(Path(), entries.values())
    return entries


def _digests(entry: Entry, kind: str) -> dict[str, str]:
    return {one["path"]: one.get("md5") for one in entry.get(kind, ())}


def _named(content: Any) -> str:
    return digest_of([], json.dumps(content, sort_keys=True, default=str))


def _results_of(command: str, params: Mapping[str, Any]) -> Path:
    return paths.RESULTS / _named([command, {file: values for file, values in params.items() if values}])


def _result_of(entry: Entry) -> Path:
    return _results_of(entry["cmd"], entry.get("params", {})) / _named(_digests(entry, "deps"))


def _is_forced() -> bool:
    """By `layoutloop run STAGE --force`, or on DVC's own command line."""
    return bool(os.environ.get("LAYOUTLOOP_FORCE")) or any(map(_FORCING.fullmatch, dvc_above()[1]))


@cache
def _cache() -> Path:
    return dvc_cache(Path()) / "files/md5"


def _cached(md5: str) -> Path:
    return _cache() / md5[:2] / md5[2:]


def _listing(output: Path, md5: str) -> dict[Path, str]:
    """The files of an output that DVC has recorded, with their own digests."""
    if not md5.endswith(".dir"):
        return {output: md5}
    return {output / one["relpath"]: one["md5"] for one in read_json(_cached(md5))}


def _may_be_left_over(file: Path) -> bool:
    """A stage that is stopped leaves tables and curves behind, of which DVC has no record."""
    return file.is_file() and (is_shard(file) or any(map(file.match, _CURVE_FILES)))


def _keep_users_files(output: Path, md5: str | None, *, was_stopped: bool) -> bool:
    """Returns whether the output was just as DVC recorded it."""
    if not output.exists():
        return False
    files = files_in(output)
    if md5_of(output) == md5 and not any(map(Path.is_symlink, files)):
        return True
    ours = _listing(output, md5) if md5 and _cached(md5).exists() else None
    moved, copied = [], []
    for file in files:
        if _may_be_left_over(file):  # it stays for now, since `split` reads its last table
            if not was_stopped and not _cached(md5_of(file)).exists():
                copied.append(file)
        elif not file.is_file() or (ours is not None and file not in ours):
            moved.append(file)
        elif not _cached(md5_of(file)).exists():
            (moved if ours is None else copied).append(file)
    set_aside(Path(), moved)
    set_aside(Path(), copied, as_copies=True)
    return False


def _restore(made: Mapping[str, str]) -> bool:
    """From DVC's cache, unless that has been collected."""
    if not all(_cached(md5).exists() for md5 in made.values()):
        return False
    listings = {Path(output): _listing(Path(output), md5) for output, md5 in made.items()}
    if not all(_cached(md5).exists() for listing in listings.values() for md5 in listing.values()):
        return False
    for output, listing in listings.items():
        if output in listing:
            write_bytes(output, _cached(listing[output]).read_bytes())
            continue
        with replacing_folder(output) as folder:
            for file, md5 in listing.items():
                (copy := folder / file.relative_to(output)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(_cached(md5), copy)
    link_cards(Path(), [output for output in listings if output.parent == paths.GENERATOR.parent])
    return True
