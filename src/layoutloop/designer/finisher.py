"""Dresses, draws and checks layouts with a workspace's fonts and conventions, and a kit. It loads no layout model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from layoutloop.designer.canvases import Surveyor, as_seen
from layoutloop.designer.inspection import ON_SUBJECT, UNFINISHED, content_faults, inspect, placing_faults
from layoutloop.designer.photos import with_crop
from layoutloop.designer.scenery import Scenery
from layoutloop.errors import UserError
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import draw
from layoutloop.export.dressing import dress, dressed, is_all_dressed
from layoutloop.export.palette import palette_for
from layoutloop.export.poster import Poster
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.records import Layout, Style
from layoutloop.layout.saliency import saliency_map
from layoutloop.layout.samples import Fault
from layoutloop.model_sets import ModelSet
from layoutloop.params.data import CanvasParams
from layoutloop.params.design import DesignParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.stored import load_rubric
from layoutloop.vision.preprocessing import CanvasPreprocessor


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
        self.workspace, self.brand, self._set = workspace, brand, ModelSet.at(workspace)
        params = self._set.params
        self.params = DesignParams.load(params)
        self.rubric, canvases = load_rubric(workspace, params), CanvasParams.load(params).seen_from(workspace)
        self.fonts = brand.fonts_with(fonts, self.params.fonts, workspace)
        self.surveyor = Surveyor(CanvasPreprocessor(canvases, RuntimeParams.load(params).threads, is_quick=True))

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

    def faults(self, layout: Layout) -> tuple[Fault, ...]:
        """The rubric's, and what fails in the finished poster."""
        if scenery := Scenery.of(layout):
            return scenery.renumbered(self.faults(scenery.front))
        canvas = self.surveyor.surveyed(self.brand.on(layout.canvas, keeps_colours=True))
        layout, seen = layout.model_copy(update={"canvas": canvas}), as_seen(canvas)
        own = find_faults(layout.model_copy(update={"canvas": seen}), self.rubric)
        if not any(element.has_content for element in layout.elements):
            return *own, *placing_faults(layout, layout.pixel_edges)
        try:
            work = dressed(_on_own_grounds(self._branded(layout)), self.fonts, has_fixed_inks=self.brand.has_fixed_inks)
            found = *inspect(work, saliency_map(seen), self.brand), *content_faults(work)
        except UserError as error:
            return *own, Fault(UNFINISHED, (), f"no poster can be made of it: {error}")
        said = {fault.elements for fault in own if fault.kind == "occlusion"}
        return *own, *(fault for fault in found if fault.kind != ON_SUBJECT or fault.elements not in said)

    def _branded(self, layout: Layout) -> Layout:
        """With its roles, the kit's look, styles and border, and a crop for each photo."""
        conventions, canvas = self.rubric.conventions(layout.domain), self.brand.on(layout.canvas, keeps_colours=True)
        layout = conventions.with_roles(self.brand.styled(layout, conventions)).model_copy(update={"canvas": canvas})
        if self.brand.border and not canvas.border:
            canvas = canvas.model_copy(update={"border": self.brand.border.in_ink(palette_for(layout).look.ink)})
        elements = tuple(with_crop(one, self.surveyor) for one in layout.elements)
        return layout.model_copy(update={"canvas": canvas, "elements": elements})
