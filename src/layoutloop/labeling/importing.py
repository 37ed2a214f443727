"""Enters outside labels and the web page's picks in the journal, and withdraws them. None removes anything from it."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache, lru_cache
from itertools import count
from typing import Any

from layoutloop.errors import UserError
from layoutloop.labeling.entries import IMPORT_PREFIX, PICKS, SIBLINGS, Import, ImportedVerdict, Log
from layoutloop.labeling.label_files import LabelFile
from layoutloop.labeling.ledger import Ledger
from layoutloop.layout.photographs import flattened, with_picture
from layoutloop.layout.pictures import Picture, encode_picture, open_picture, picture_bytes
from layoutloop.layout.records import FINISHED, Canvas, Layout, Preprocessor, Record
from layoutloop.layout.samples import Candidate, LabelSource, Origin, is_flat

# What `generate` adds to a brief's id, for each size and option.
_VARIANT = re.compile(r"(-[\d.]+x[\d.]+(mm|cm|in)?)?(-option-\d+)?$")
# So many rows do not recur by chance.
_TELLING_ROWS = 10
_FLAT_SIDE, _FLAT_QUALITY = 512, 88
_BLANK = Layout(canvas=Canvas(width=1, height=1))
_PICKS_CREDIT = "unaudited picks in the web page"


def import_labels(
    ledger: Ledger,
    given: LabelFile,
    credit: str,
    labelled_by: LabelSource,
    origin: Origin,
    preprocessor: Preprocessor,
) -> Import | None:
    """None if this very import stands already. One log holds it all, and is written last.

    It holds every label of its file, so that withdrawing an earlier import of some of them takes none from it.
    """
    judged = {one.id for one in given.verdicts} | {name for one in given.pairs for name in (one.better, one.worse)}
    if empty := sorted(name for name in judged if not (given.are_pictures or given.layouts[name].elements)):
        raise UserError(f"the layout {empty[0]!r} has no elements, so there is nothing to judge; remove its row")
    picture_digest = cache(_picture_digest)
    items = {name: _item_id(layout, picture_digest) for name, layout in given.layouts.items() if name in judged}
    _require_same_layouts(ledger, given, items)
    verdicts, pairs = _labels(ledger, given, items)
    keys: dict[str, set[str]] = {item: set() for item in items.values()}
    scope = _digest(sorted(keys))
    for own, item in items.items():
        keys[item] |= _keys(given.layouts[own], given.groups.get(own), scope, picture_digest)
    content = [sorted(map(ascii, part)) for part in (verdicts, pairs, ((item, sorted(keys[item])) for item in keys))]
    stem = IMPORT_PREFIX + _digest(content, credit, labelled_by, origin)[:8]
    # What was withdrawn can be imported again, under another name.
    name = next(one for n in count(1) if (one := stem + (f"-{n}" if n > 1 else "")) not in ledger.withdrawn)
    if name in ledger.imports:
        return None
    layouts = {item: given.layouts[own] for own, item in items.items()}
    files = ledger.journal.record_items(_rows(name, origin, layouts, keys, preprocessor))
    entry = Import(name, credit, labelled_by, files, verdicts, pairs, tuple(given.rows))
    ledger.add(Log(imports=[entry]))
    return entry


def import_pick(
    ledger: Ledger,
    picked: Layout,
    others: Sequence[Layout],
    group: str | None,
    labelled_by: LabelSource,
    preprocessor: Preprocessor,
    replaces: str | None = None,
) -> Import:
    """A pair for each of the other options. It withdraws the pick that it `replaces`, and any among these options."""
    picture_digest = cache(_picture_digest)
    layouts = {_item_id(layout, picture_digest): layout for layout in (picked, *others)}
    better, *worse = layouts
    if not worse:
        raise UserError("the other options are the same as the picked one; give at least one that differs")
    pairs = tuple((better, item) for item in sorted(worse))
    picks = (entry for entry in ledger.imports.values() if entry.is_pick)
    earlier = [entry for entry in picks if entry.items == layouts.keys() or entry.name == replaces]
    withdrawn = ledger.withdrawn
    standing = [entry for entry in earlier if entry.name not in withdrawn]
    if same := [entry for entry in standing if (entry.pairs, entry.labelled_by) == (pairs, labelled_by)]:
        if stale := [entry.name for entry in standing if entry is not same[0]]:
            ledger.add(Log(withdrawals=stale))
        return same[0]
    name, scope = (
        f"{PICKS}-{date.today()}-{_digest(pairs, labelled_by, len(ledger.imports))[:12]}",
        _digest(sorted(layouts)),
    )
    # Options differ in their crops and may differ in their ids, so only the scope makes them siblings.
    keys = {item: _keys(one, group, scope, picture_digest) | {SIBLINGS + scope} for item, one in layouts.items()}
    files = ledger.journal.record_items(_rows(PICKS, "real", layouts, keys, preprocessor))
    entry = Import(name, _PICKS_CREDIT, labelled_by, files, (), pairs, ())
    ledger.add(Log(imports=[entry], withdrawals=[one.name for one in standing]))
    return entry


def withdraw(ledger: Ledger, name: str) -> list[Import]:
    """One import or one pick, a day's picks, or all picks."""
    if not (named := [one for one in ledger.imports.values() if name in (one.name, one.listed_as, one.batch)]):
        raise UserError(f"there is no import '{name}'; `layoutloop labels status` lists them")
    withdrawn = ledger.withdrawn
    if standing := [one for one in named if one.name not in withdrawn]:
        ledger.add(Log(withdrawals=[one.name for one in standing]))
    return standing or named


def _rows(
    source: str, origin: Origin, layouts: dict[str, Layout], keys: dict[str, set[str]], preprocessor: Preprocessor
) -> Iterator[Candidate]:
    for item, layout in zip(layouts, for_the_journal(layouts.values(), preprocessor), strict=True):
        yield Candidate(item, source, origin, None, layout, item, None, None, keys=tuple(sorted(keys[item])))


def _require_same_layouts(ledger: Ledger, given: LabelFile, items: dict[str, str]) -> None:
    """Generating again gives other layouts the same ids. An old table would then judge layouts that nobody saw."""
    for entry in ledger.standing_imports():
        is_telling = len(entry.rows) >= _TELLING_ROWS and len({outcome for _, outcome in entry.rows}) > 1
        if is_telling and set(entry.rows) <= set(given.rows) and not entry.items <= set(items.values()):
            raise UserError(
                f"the table repeats all {len(entry.rows)} rows of {entry.name}, but their ids now name other layouts. "
                "If you generated again, give the earlier layouts, or a table of only the new labels"
            )


def _labels(
    ledger: Ledger, given: LabelFile, items: dict[str, str]
) -> tuple[tuple[ImportedVerdict, ...], tuple[tuple[str, str], ...]]:
    """Each once. Raises the first contradiction, within the file or with a standing import.

    Each row on a pair of flat pictures is a vote. Votes may repeat, and disagree.
    """
    # Where each verdict on an item, and each pair, was said.
    said: dict[tuple[str, bool | str], str] = {}
    for entry in ledger.standing_imports():
        cure = f"{entry.name} (`layoutloop labels withdraw {entry.name}` takes that back)"
        said |= dict.fromkeys([*((one.item, one.qualified) for one in entry.verdicts), *entry.pairs], cure)
    verdicts, pairs = dict[str, ImportedVerdict](), list[tuple[str, str]]()
    for one in given.verdicts:
        item = items[one.id]
        if other := said.get((item, not one.qualified)):
            raise UserError(f"{one.place}: the layout {one.id!r} has the opposite verdict in {other}")
        said[item, one.qualified] = one.place
        verdicts[item] = ImportedVerdict(item, one.qualified, one.faults)
    for pair in given.pairs:
        better, worse = items[pair.better], items[pair.worse]
        if better == worse:
            raise UserError(f"{pair.place}: {pair.better!r} and {pair.worse!r} are the same layout; remove the row")
        if not given.are_pictures and (other := said.get((worse, better))):
            raise UserError(f"{pair.place}: {pair.better!r} and {pair.worse!r} are in the opposite order in {other}")
        said[better, worse] = pair.place
        pairs.append((better, worse))
    return tuple(verdicts.values()), tuple(pairs if given.are_pictures else dict.fromkeys(pairs))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _picture_digest(picture: Picture | None) -> str | None:
    """As the `split` stage names a poster by its picture."""
    return None if picture is None else hashlib.sha256(picture_bytes(picture)).hexdigest()[:32]


def _dressing(*given: object) -> list[str]:
    """Only the keys that are there, so that a key that is added in a later release changes no id."""
    return [one.model_dump_json(exclude_none=True) if isinstance(one, Record) else repr(one) for one in given if one]


def _item_id(layout: Layout, picture_digest: Callable[[Picture | None], str | None]) -> str:
    """By what it shows, so that neither its own id nor its files' names count."""
    canvas = layout.canvas
    shown = sorted(
        ascii((one.label, one.box, one.text, picture_digest(one.image), *_dressing(one.style)))
        for one in layout.elements
    )
    if any(one.style for one in layout.elements) or canvas.frame or canvas.crop:
        shown += _dressing(canvas.frame, canvas.crop, canvas.border, canvas.look and canvas.look.ground)
    return f"imported@{_digest(layout.domain, canvas.width, canvas.height, picture_digest(canvas.image), shown)[:16]}"


def _keys(
    layout: Layout, group: str | None, scope: str, picture_digest: Callable[[Picture | None], str | None]
) -> set[str]:
    """Its brief, by content and by its id within the file `scope`; its group; and its picture, which joins nothing."""
    picture = picture_digest(layout.canvas.image)
    contents = sorted(ascii((one.text, picture_digest(one.image))) for one in layout.elements if one.has_content)
    asked = (picture, contents) if picture or contents else sorted(layout.labels)
    joining = [(layout.domain, asked), (scope, _VARIANT.sub("", str(layout.id))), *([group] if group else [])]
    return {*(SIBLINGS + _digest(one) for one in joining), *([picture] if picture else [])}


def for_the_journal(layouts: Iterable[Layout], preprocessor: Preprocessor) -> Iterator[Layout]:
    """With their pictures inside, at the size of a source's, and with a saliency map unless they are flat."""
    content = lru_cache(64)(preprocessor.content)

    @lru_cache(64)
    def pictures(image: Picture | None, saliency: Picture | None, finished: Layout | None) -> dict[str, Any]:
        if image is not None and finished and is_flat(finished):
            (picture := open_picture(image)).thumbnail((_FLAT_SIDE, _FLAT_SIDE))
            return {"image": encode_picture(picture, "JPEG", quality=_FLAT_QUALITY)}
        maps = () if saliency is None else (saliency,)
        return preprocessor.canvas(finished or _BLANK, image, finished is not None, maps)

    for layout in layouts:
        finished = layout if layout.canvas.image_method == FINISHED else None
        canvas = flattened(layout.canvas) if finished else layout.canvas
        fields = pictures(canvas.image, canvas.saliency, finished)
        canvas = with_picture(canvas, fields.get("image", canvas.image)).model_copy(update=fields)
        elements = tuple(with_picture(one, one.image and content(one.image)) for one in layout.elements)
        yield layout.model_copy(update={"canvas": canvas, "elements": elements})
