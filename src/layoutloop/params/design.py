from typing import Annotated

from pydantic import Field, NonNegativeFloat

from layoutloop.params.section import Group, Section

MOST_CANDIDATES = 512


class Costs(Group):
    on_the_subject: NonNegativeFloat
    uneven_ground: NonNegativeFloat
    small_headline: NonNegativeFloat
    weak_hierarchy: NonNegativeFloat
    out_of_order: NonNegativeFloat
    scattered_copy: NonNegativeFloat
    tight_margin: NonNegativeFloat
    small_product: NonNegativeFloat
    faint_picture: NonNegativeFloat


class DesignParams(Section):
    key = "design"
    candidates: Annotated[int, Field(ge=1, le=MOST_CANDIDATES)]
    temperature: NonNegativeFloat
    costs: Costs
    team_weight: NonNegativeFloat | None
    fonts: list[str]
