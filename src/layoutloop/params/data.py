from typing import Self

from pydantic import PositiveInt, model_validator

from layoutloop.errors import UserError
from layoutloop.layout.records import Name
from layoutloop.params.section import Section, Share


class LimitsParams(Section):
    key = "limits"
    elements: dict[Name, PositiveInt]
    rejected_share: Share
    class_gap: Share

    def elements_in(self, domain: str) -> int:
        if domain not in self.elements:
            raise UserError(f"params.yaml: limits.elements has no entry for the domain '{domain}'; add one")
        return self.elements[domain]


class SplitParams(Section):
    key = "split"
    test: Share
    calibration: Share

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.test + self.calibration >= 1:
            raise ValueError("test and calibration leave nothing to train on; lower them")
        return self
