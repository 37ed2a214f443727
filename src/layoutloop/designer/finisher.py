"""Dresses, draws and checks layouts with a workspace's fonts and conventions, and a kit. It loads no layout model."""

import os
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self

from layoutloop.adapting.canvases import Surveyor, subject_map, with_map
from layoutloop.adapting.scenery import Scenery
from layoutloop.designer.fit import with_crops
from layoutloop.errors import UserError
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import draw
from layoutloop.export.dressing import dress, dressed, is_all_dressed
from layoutloop.export.poster import Poster
from layoutloop.export.roles import buttons
from layoutloop.house import House
from layoutloop.inspection.faults import (
    ON_SUBJECT,
    UNFINISHED,
    Habits,
    content_faults,
    habit_of,
    habits_of,
    inspect,
    placing_faults,
)
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.records import POSTER, Brief, Layout, Style
from layoutloop.layout.samples import Fault
from layoutloop.layout.structure import upright
from layoutloop.model_sets import ModelSet
from layoutloop.params.data import CanvasParams
from layoutloop.params.design import DesignParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.stored import load_rubric
from layoutloop.vision.preprocessing import CanvasPreprocessor

_USUAL_FONTS = ("Liberation Sans", "Arial")
_ADS_FOR_HABITS = 12


def _on_own_grounds(layout: Layout) -> Layout:
    """In a layout without styles, a picture keeps the plain ground that it was saved on: its box was made for it."""
    if any(one.style for one in layout.elements):
        return layout
    elements = tuple(
        one.model_copy(update={"style": Style(trim=False)}) if one.image and cutout(one.image).own_ground else one
        for one in layout.elements
    )
    return layout.model_copy(update={"elements": elements})


class Finisher:
    def __init__(self, workspace: Path, fonts: Sequence[str] = (), brand: Brand = NO_BRAND) -> None:
        self.workspace, self._set = workspace, ModelSet.at(workspace)
        params = self._set.params
        self.params = DesignParams.load(params)
        self.rubric, canvases = load_rubric(workspace, params), CanvasParams.load(params).seen_from(workspace)
        # A kit that is given takes the place of the brand that the workspace has learned.
        self.house = House.at(workspace, fonts) if brand is NO_BRAND else None
        self._typed_fonts = fonts
        self._wear(self.house.kit if self.house else brand)
        self.surveyor = Surveyor(CanvasPreprocessor(canvases, RuntimeParams.load(params).threads, "quick"))

    def _wear(self, brand: Brand) -> None:
        self.brand = brand
        self.fonts = brand.fonts_with(self._typed_fonts, self.params.fonts or _USUAL_FONTS, self.workspace)
        self.has_own_type = bool(self._typed_fonts or brand.fonts or brand.styles or self.params.fonts)

    def in_kit(self, kit: Brand) -> Self:
        """With a kit in place of the learned brand. It shares all that this one has loaded."""
        other = copy(self)
        other.house = None
        other._wear(kit)
        return other

    @classmethod
    def load(
        cls,
        workspace: str | os.PathLike[str] = ".",
        font: str | Sequence[str] | None = None,
        brand: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Outside any workspace, the starter models. `font` is a family or a file, or a list of them."""
        kit = NO_BRAND if brand is None else Brand.load(Path(brand).expanduser())
        return cls(Path(workspace).expanduser().absolute(), [font] if isinstance(font, str) else font or (), kit)

    def dress(self, layout: Layout, *, always_trims: bool = False) -> Layout:
        """With every style that it lacks: the kit's, or else what suits its boxes and its pictures."""
        if is_all_dressed(layout):
            return layout
        branded = self._branded(layout) if always_trims else _on_own_grounds(self._branded(layout))
        result = dress(branded, self.fonts, has_fixed_inks=self.brand.has_fixed_inks)
        pairs = zip(result.elements, layout.elements, strict=True)
        elements = tuple(one.model_copy(update={"role": given.role}) for one, given in pairs)
        return result.model_copy(update={"elements": elements})

    def finish(self, layout: Layout) -> Poster:
        """`layoutloop.export` has the writers: `png.png`, `svg.svg` and `slides.pptx`."""
        return draw(self.dress(layout), self.fonts)

    def house_for(self, brief: Brief) -> House | None:
        """The learned brand, for a poster of contents."""
        plates = buttons(brief)
        has_contents = all(one.has_content or at in plates for at, one in enumerate(brief.elements))
        return self.house if has_contents and not brief.is_open and brief.domain == POSTER else None

    def faults(self, layout: Layout) -> tuple[Fault, ...]:
        """The rubric's, and what fails in the finished poster. What the brand's own ads do is no fault."""
        if scenery := Scenery.of(layout):
            return scenery.renumbered(self.faults(scenery.front))
        canvas = self.surveyor.surveyed(self.brand.on(layout.canvas, keeps_colours=True))
        layout = layout.model_copy(update={"canvas": canvas})
        saliency = subject_map(layout, self.surveyor.survey_of(canvas))
        own = find_faults(with_map(layout, saliency) if canvas.crop or canvas.frame else layout, self.rubric)
        if not any(element.has_content for element in layout.elements):
            return *own, *placing_faults(layout, upright(layout).pixel_edges)
        try:
            work = dressed(_on_own_grounds(self._branded(layout)), self.fonts, has_fixed_inks=self.brand.has_fixed_inks)
            found = *inspect(work, saliency, self.brand), *content_faults(work)
        except UserError as error:
            return *own, Fault(UNFINISHED, (), f"no poster can be made of it: {error}")
        said = {fault.elements for fault in own if fault.kind == "occlusion"}
        faults = *own, *(fault for fault in found if fault.kind != ON_SUBJECT or fault.elements not in said)
        return tuple(one for one in faults if habit_of(one, work.layout) not in self.habits)

    @cached_property
    def habits(self) -> Habits:
        """The faults that the brand's own ads have."""
        ads = [
            house.edited(ad)
            for house in filter(None, [self.house])
            for own in house.looks.values()
            for ad in own[:_ADS_FOR_HABITS]
        ]
        return {habit for ad in ads for habit in habits_of(ad, self.fonts, self.brand, self.rubric)}

    def _branded(self, layout: Layout) -> Layout:
        """With its roles, the kit's look, styles and border, and a crop for each photo."""
        conventions, canvas = self.rubric.conventions(layout.domain), self.brand.on(layout.canvas, keeps_colours=True)
        layout = conventions.with_roles(self.brand.styled(layout, conventions)).model_copy(update={"canvas": canvas})
        return with_crops(self.brand.bordered(layout), self.surveyor.survey_of(canvas))
