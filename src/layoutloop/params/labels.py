from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from layoutloop.params.section import Section, Share


class WorkflowParams(Section):
    key = "workflow"
    batch_size: PositiveInt
    audit_share: Annotated[float, Field(ge=0.1, le=1)]
    audit_minimum: PositiveInt
    accuracy: Share
    full_audit_after: PositiveInt
    revisions: PositiveInt


class RuleLabellerParams(Section):
    key = "rule_labellers"
    annotator_error: Share
    inspector_miss: Share
    auditor_error: Share


class GateParams(Section):
    key = "gate"
    label_sources: Annotated[list[Literal["rules", "human"]], Field(min_length=1)]
    minimum: PositiveInt
