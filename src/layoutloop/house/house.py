"""The brand that a workspace has learned, as the designer uses it."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from layoutloop.adapting.contents import fill, is_cutout
from layoutloop.adapting.cropping import Subject
from layoutloop.adapting.parts import parts_of
from layoutloop.adapting.template import Template
from layoutloop.errors import UserError
from layoutloop.export.colours import from_hex
from layoutloop.export.cutouts import cutout
from layoutloop.export.roles import copy_roles
from layoutloop.house.looks import PICTURES, ornament_name
from layoutloop.house.restyling import with_edits
from layoutloop.kit.brand import NO_BRAND, Brand, Logo
from layoutloop.layout.files import Kind
from layoutloop.layout.pictures import Picture
from layoutloop.layout.records import Brief, Canvas, Layout, Look, is_font_file
from layoutloop.store import paths
from layoutloop.store.graph import our_stages
from layoutloop.store.tables import SAMPLES

log = logging.getLogger(__name__)

# What counts against an ad: the logarithms of its shape, its area and its copy's length over the brief's; each role
# that it lacks or has to spare; and each picture that it has too many or too few of, or of the other kind.
_SHAPE, _AREA, _LENGTH, _LACKED, _SPARE, _PICTURE = 3.0, 0.25, 0.4, 1.0, 0.35, 2.0
_NO_KITS: Mapping[str, Brand] = {}


def no_subject(_: Picture) -> Subject:
    """For a photograph whose crop nobody will see."""
    return Subject(np.zeros((40, 40)), ())


def unnamed(record: Kind) -> Kind:
    """Without its look's name: a brand's looks and the built-in ones have different names."""
    look = record.canvas.look and record.canvas.look.model_copy(update={"name": None})
    return record.model_copy(update={"canvas": record.canvas.model_copy(update={"look": look})})


class House:
    """`looks` has the past ads of each look, as they were learned. `kit` has what holds for all of them."""

    def __init__(
        self,
        looks: Mapping[str, Sequence[Layout]],
        learned: Mapping[str, Brand] = _NO_KITS,
        edited: Mapping[str, Brand] = _NO_KITS,
        files: Sequence[Path] = (),
    ) -> None:
        """`edited` is the team's kit, which began as `learned`. One without a name is for every look."""
        if strange := [name for name in edited if name and name not in learned]:
            raise UserError(f"{paths.KIT}: the ads have no look '{strange[0]}'; name one of {', '.join(learned)}")
        edited = dict.fromkeys(learned, edited[""]) if "" in edited else edited
        self.looks = {name: ads for name, ads in looks.items() if name in edited or name not in learned}
        if looks and not self.looks:
            raise UserError(
                f"{paths.KIT} has none of the ads' looks; delete it, and run `layoutloop run brand --force`"
            )
        self.files, self._kits = list(files), {name: (learned[name], kit) for name, kit in edited.items()}
        for before, kit in self._kits.values():
            ground = kit.colours.ground if kit.colours.ground != before.colours.ground else None
            if ground and kit.logos and not any(cutout(logo).shows_on([from_hex(ground)]) for logo in kit.logos):
                log.warning("warning: %s: the logo hardly shows on the ground %s; give another", paths.KIT, ground)
        first = next(iter(edited.values()), NO_BRAND)
        logo = Logo(anchor=first.logo.anchor, least_width=first.logo.least_width)
        self.kit = Brand(margin=first.margin, border=first.border, keep_clear=first.keep_clear, logo=logo)
        self._made: dict[tuple[str | None, ...], Layout] = {}
        self._cutouts = {ad.id: _cutouts(ad) for ads in self.looks.values() for ad in ads}

    @classmethod
    def at(cls, workspace: Path, fonts: Sequence[str] = ()) -> "House | None":
        """None where no brand was learned. `fonts` take the place of the kit's."""
        if not (workspace / paths.LEARNED_KIT).exists():
            if any(
                out.get("nfiles", 0) > 1 for out in our_stages(workspace / paths.LOCK).get("brand", {}).get("outs", ())
            ):
                cure = "fetch it with `dvc pull brand`, or make it with `layoutloop run`"
                raise UserError(f"{workspace / paths.BRAND} is missing; {cure}")
            return None
        looks: dict[str, list[Layout]] = {}
        samples = list(SAMPLES.read(workspace / paths.BRAND_ADS))
        prefix = f"{samples[0].source}/" if len({one.source for one in samples}) == 1 else ""
        for ad in (one.layout.model_copy(update={"id": one.id.removeprefix(prefix)}) for one in samples):
            looks.setdefault(str((ad.canvas.look or Look()).name), []).append(ad)
        own = next(workspace / one for one in (paths.KIT, paths.LEARNED_KIT) if (workspace / one).exists())
        before = workspace / paths.UNEDITED_KIT
        before = before if own == workspace / paths.KIT and before.exists() else workspace / paths.LEARNED_KIT
        learned, edited = Brand.load_looks(before), Brand.load_looks(own)
        edited = {name: kit.set_in(fonts) for name, kit in edited.items()}
        named = {one for kit in edited.values() for one in (*kit.pictures, *filter(is_font_file, kit.fonts.values()))}
        files = {own, before, *(workspace / paths.BRAND_ADS).glob(paths.SHARDS)}
        return cls(looks, learned, edited, sorted(files | {Path(one) for one in named if not isinstance(one, bytes)}))

    def ads_for(self, brief: Brief, count: int) -> list[Layout]:
        """The nearest first, from each look in turn. None keeps any copy or picture that the brief would not replace.

        There are fewer if the others have no place for the brief's pictures.
        """
        names, cutouts = list(self.looks), _cutouts(brief)
        if (name := (brief.canvas.look or Look()).name) is not None:
            if name not in self.looks:
                raise UserError(f"canvas.look.name: your brand has no look '{name}'; use one of {', '.join(names)}")
            names = [name]

        def distance(ad: Layout) -> float:
            own = self._cutouts[ad.id]
            other_kinds = abs(sum(own) - sum(cutouts)) + abs(own.count(False) - cutouts.count(False))
            return _distance(brief, ad) + _PICTURE * other_kinds

        ranked = sorted((sorted(self.looks[name], key=distance) for name in names), key=lambda ads: distance(ads[0]))
        in_turn = (ad for turn in zip_longest(*ranked) for ad in turn if ad)
        return list(islice(filter(None, (self._for(brief, ad) for ad in in_turn)), count))

    def stand_in(self, brief: Brief) -> Brand | None:
        """The kit of its look, if no ad can hold the brief: for its pictures, its frame or its locks."""
        is_free = any(one.box is None for one in brief.elements) and not (brief.canvas.frame or brief.canvas.crop)
        if not self._kits or (self.ads_for(brief, 1) and is_free):
            return None
        kit = self._kits.get(str((brief.canvas.look or Look()).name), next(iter(self._kits.values())))[1]
        # Copy in the kit's ink gets a plate where it would not show, unless its style names that colour.
        plain = (role for role, style in kit.styles.items() if style.colour == kit.colours.ink and not style.fill)
        styles = {role: kit.styles[role].model_copy(update={"colour": None}) for role in plain}
        return kit.model_copy(update={"styles": kit.styles | styles})

    def edited(self, ad: Layout) -> Layout:
        if (ad.id,) not in self._made:
            kits = self._kits.get(str((ad.canvas.look or Look()).name))
            self._made[ad.id,] = with_edits(ad, *kits) if kits else ad
        return self._made[ad.id,]

    def _for(self, brief: Brief, ad: Layout) -> Layout | None:
        ad = self.edited(ad)
        try:
            fill(parts := parts_of(ad), brief)
        except UserError:
            return None
        staying = (one for part in parts if not part.is_gone for one in (part.element, *part.followers))
        own = {one.id: one for one in ad.elements if one.text or (one.role in PICTURES and not ornament_name(one))}
        unasked = [
            one for one in staying if one.id in own and (one.text, one.image) == (own[one.id].text, own[one.id].image)
        ]
        if not _cutouts(brief) and any(one.role in PICTURES for one in unasked):  # it would leave a hole
            return None
        asked = {one.text for one in brief.elements} - {None} | set(brief.pictures)
        key = (ad.id, *(str(one.id) for one in unasked if (one.text or one.image) not in asked))
        if key not in self._made:
            self._made[key] = _without(ad, [str(name) for name in key[1:]])
        return self._made[key]


def _without(ad: Layout, names: Sequence[str]) -> Layout:
    """The others close the gaps, where they can."""
    if not names:
        return ad
    with suppress(UserError):
        brief = Brief(id=ad.id, canvas=Canvas(width=ad.canvas.width, height=ad.canvas.height), left_out=names)
        return Template(ad, no_subject).adapt(brief).model_copy(update={"left_out": (), "made_by": None})
    gone = {one.id for part in parts_of(ad) if part.own.id in names for one in part.followers} | set(names)
    return ad.model_copy(update={"elements": tuple(one for one in ad.elements if one.id not in gone)})


def _cutouts(brief: Brief) -> list[bool]:
    """For each of its pictures, whether it is one."""
    pictures = (one for one, role in zip(brief.elements, brief.roles, strict=True) if role in PICTURES and one.image)
    return [False] * (brief.canvas.image is not None) + [one.role != "photo" and is_cutout(one) for one in pictures]


def _distance(brief: Brief, ad: Layout) -> float:
    asked = {role: brief.elements[place].copy_length for place, role in copy_roles(brief).items()}
    own = {one.role: one.copy_length for one in ad.elements if one.text}
    for texts in (asked, own):  # each takes the other's place
        if "body" in texts and "subline" not in texts:
            texts["subline"] = texts.pop("body")
    across, down = (math.log(getattr(brief.canvas, side) / getattr(ad.canvas, side)) for side in ("width", "height"))
    lengths = (
        abs(math.log(asked[role] / own[role])) * (1 if role == "headline" else 0.3) for role in asked if role in own
    )
    return (
        _SHAPE * abs(across - down)
        + _AREA * abs(across + down)
        + _LENGTH * sum(lengths)
        + _LACKED * len(asked.keys() - own.keys())
        + _SPARE * len(own.keys() - asked.keys())
    )
