"""Every section of params.yaml."""

from layoutloop.params.alignment import AlignmentParams
from layoutloop.params.canvases import CanvasParams
from layoutloop.params.data import LimitsParams, SplitParams
from layoutloop.params.design import DesignParams
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.params.experiments import ExperimentParams
from layoutloop.params.fid import FidParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import GateParams, RuleLabellerParams, WorkflowParams
from layoutloop.params.people import PeopleParams
from layoutloop.params.rubric import RubricParams
from layoutloop.params.sampling import EvaluationParams, SamplingParams
from layoutloop.params.section import Section
from layoutloop.params.sources import LicencesParams, SourcesParams, SyntheticParams
from layoutloop.params.teachers import CallParams, JudgesParams, TeachersParams
from layoutloop.params.training import DistributedParams, RuntimeParams

SECTIONS: tuple[type[Section], ...] = (
    *(RuntimeParams, DistributedParams, SourcesParams, LicencesParams, SyntheticParams),
    *(CanvasParams, LimitsParams, SplitParams, GeneratorParams, SamplingParams),
    *(ProcessorParams, RubricParams, WorkflowParams, RuleLabellerParams, PeopleParams, GateParams, EvaluatorParams),
    *(TeachersParams, JudgesParams, CallParams),
    *(AlignmentParams, DiffusionParams, LoraParams, SamplerParams, FidParams),
    *(DiffusionEvaluationParams, EvaluationParams, ExperimentParams, DesignParams),
)
