from typing import Annotated

from pydantic import Field, PositiveInt

from layoutloop.params.section import Section
from layoutloop.params.training import TrainParams


class FidParams(Section):
    key = "fid"
    width: Annotated[int, Field(gt=0, multiple_of=4)]
    layers: PositiveInt
    train: TrainParams
