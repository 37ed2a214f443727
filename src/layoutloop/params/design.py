from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt

from layoutloop.params.section import Group, Section

MOST_CANDIDATES = 512


class Costs(Group):
    on_the_subject: NonNegativeFloat
    uneven_ground: NonNegativeFloat
    small_headline: NonNegativeFloat
    weak_hierarchy: NonNegativeFloat
    scattered_copy: NonNegativeFloat
    tight_margin: NonNegativeFloat
    small_product: NonNegativeFloat
    cropped_subject: NonNegativeFloat
    small_subject: NonNegativeFloat
    soft_picture: NonNegativeFloat
    panel: NonNegativeFloat
    empty_room: NonNegativeFloat
    left_out: NonNegativeFloat
    unusual_look: NonNegativeFloat
    off_grid: NonNegativeFloat


class DesignParams(Section):
    key = "design"
    candidates: Annotated[int, Field(ge=1, le=MOST_CANDIDATES)]
    steps: PositiveInt | None = None  # an export of 0.2.0 has none
    temperature: NonNegativeFloat
    grid: bool
    costs: Costs
    team_weight: NonNegativeFloat | None
    fonts: list[str]


class ServeParams(Section):
    key = "serve"
    picks: bool
