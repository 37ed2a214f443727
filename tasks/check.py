"""Checks all of params.yaml first: DVC clears a stage's outputs before it runs, even if the stage then fails."""

from pathlib import Path

from layoutloop.datasets.annotation_files import annotation_files
from layoutloop.datasets.synthetic.source import DOMAINS
from layoutloop.errors import UserError
from layoutloop.params.alignment import AlignmentParams
from layoutloop.params.data import LimitsParams, SplitParams
from layoutloop.params.diffusion import DiffusionParams, SamplerParams
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import GateParams, RuleLabellerParams, WorkflowParams
from layoutloop.params.rubric import RubricParams
from layoutloop.params.sampling import EvaluationParams, SamplingParams
from layoutloop.params.section import Section, read_params
from layoutloop.params.sources import SourcesParams, SyntheticParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.atomic import FORMAT_VERSION, write_json
from layoutloop.tasks.stage import run_stage

SECTIONS: tuple[type[Section], ...] = (
    *(RuntimeParams, SourcesParams, SyntheticParams, LimitsParams, SplitParams, GeneratorParams, SamplingParams),
    *(ProcessorParams, RubricParams, WorkflowParams, RuleLabellerParams, GateParams, EvaluatorParams),
    *(AlignmentParams, DiffusionParams, SamplerParams, EvaluationParams),
)


def check_params(path: Path = paths.PARAMS) -> None:
    known = [section.key for section in SECTIONS]
    if unknown := [key for key in read_params(path) if key not in known]:
        raise UserError(f"{path}: {unknown[0]}: unknown key; the sections are {', '.join(known)}")
    for section in SECTIONS:
        section.load(path)
    sources, synthetic = SourcesParams.load(path).sources, SyntheticParams.load(path).synthetic
    if not sources and not synthetic:
        raise UserError(f"{path}: there is no data; add an entry to sources or to synthetic")
    if shared := sorted(sources.keys() & synthetic.keys()):
        raise UserError(f"{path}: '{shared[0]}' is in both sources and synthetic; rename or remove one of them")
    limits = LimitsParams.load(path)
    for name, source in sources.items():
        annotation_files(name, source)
        limits.elements_in(source.domain)
    for entry in synthetic.values():
        limits.elements_in(DOMAINS[entry.kind])


def main() -> None:
    check_params()
    # Always the same content, so that other stages wait for this one without running again after it.
    write_json(paths.CHECKED, {"format": FORMAT_VERSION})


if __name__ == "__main__":
    run_stage(main)
