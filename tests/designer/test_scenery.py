"""A designer's ad goes through every command, whatever lies behind its elements."""

import pytest
from pptx.enum.shapes import MSO_SHAPE

from layoutloop.designer.designer import Designer
from tests.readers.test_designs import an_ad, design_of
from tests.readers.test_layered import emu


@pytest.mark.slow
def test_a_frame_and_a_shadow_are_in_nothings_way():
    deck = an_ad()
    shapes = deck.slides[0].shapes
    frame = shapes.add_shape(MSO_SHAPE.RECTANGLE, *emu(10, 10, 940, 700))
    frame.fill.background()
    frame.shadow.inherit, frame.name = False, "frame"
    shapes.element.insert(2, frame.element)
    badge = next(shape for shape in shapes if shape.has_text_frame and shape.text == "£19")
    badge.shadow.inherit, badge.name = True, "badge"
    layout, designer = design_of(deck).layout, Designer.load()
    ids = [one.id for one in layout.elements]
    behind = {ids.index("frame"), ids.index("badge shadow")}
    assert not behind & {place for fault in designer.score(layout).faults for place in fault.elements}
    assert [one.box for one in designer.generate(layout).elements] == [one.box for one in layout.elements]
    refined = designer.refine(layout)
    moves = dict(zip(ids, (refined.pixel_edges - layout.pixel_edges).tolist(), strict=True))
    assert moves["frame"] == [0] * 4 and moves["badge shadow"] == pytest.approx(moves["badge"], abs=0.02)
