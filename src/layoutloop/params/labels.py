from pydantic import PositiveInt

from layoutloop.params.section import Section, Share


class WorkflowParams(Section):
    key = "workflow"
    batch_size: PositiveInt
    audit_share: Share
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
    minimum: PositiveInt
