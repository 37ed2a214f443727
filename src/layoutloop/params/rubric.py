from layoutloop.params.section import Section, Share


class RubricParams(Section):
    """Lengths are shares of the page's width or height, and areas shares of its area."""

    key = "rubric"
    overlap: Share
    occlusion: Share
    misalignment: Share
    group_gap: Share
    blank_band: Share
    scatter: Share
    largest_area: Share
    smallest_area: Share
    smallest_height: Share
