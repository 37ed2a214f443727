from typing import Annotated

from pydantic import Field, NonNegativeFloat

from layoutloop.params.section import Section

MOST_CANDIDATES = 512


class DesignParams(Section):
    key = "design"
    candidates: Annotated[int, Field(ge=1, le=MOST_CANDIDATES)]
    temperature: NonNegativeFloat
    fonts: list[str]
