from typing import Literal

from layoutloop.params.section import Section
from layoutloop.params.training import Schedule


class ProcessorParams(Section):
    key = "processor"
    marks: list[Literal["intersections", "subjects", "guides"]]


class EvaluatorParams(Section):
    key = "evaluator"
    train: Schedule
