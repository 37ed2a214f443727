"""Every section of params.yaml."""

from layoutloop.params.data import (
    CanvasParams,
    LicencesParams,
    LimitsParams,
    SourcesParams,
    SplitParams,
    SyntheticParams,
)
from layoutloop.params.design import DesignParams
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams, FidParams, LoraParams, SamplerParams
from layoutloop.params.evaluator import CallParams, EvaluatorParams, JudgesParams, ProcessorParams, TeachersParams
from layoutloop.params.generator import AlignmentParams, EvaluationParams, GeneratorParams, SamplingParams
from layoutloop.params.labels import GateParams, PeopleParams, RubricParams, RuleLabellerParams, WorkflowParams
from layoutloop.params.section import Section
from layoutloop.params.training import DistributedParams, ExperimentParams, RuntimeParams

SECTIONS: tuple[type[Section], ...] = (
    *(RuntimeParams, DistributedParams, SourcesParams, LicencesParams, SyntheticParams),
    *(CanvasParams, LimitsParams, SplitParams, GeneratorParams, SamplingParams),
    *(ProcessorParams, RubricParams, WorkflowParams, RuleLabellerParams, PeopleParams, GateParams, EvaluatorParams),
    *(TeachersParams, JudgesParams, CallParams),
    *(AlignmentParams, DiffusionParams, LoraParams, SamplerParams, FidParams),
    *(DiffusionEvaluationParams, EvaluationParams, ExperimentParams, DesignParams),
)
