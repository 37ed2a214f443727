"""A card for each model: what it learned from, how, how well, and what it must not be trusted with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from layoutloop.report.figures import TABLES, Report, Rows, provenance
from layoutloop.report.markdown import as_code_block, as_table, as_text


@dataclass(frozen=True)
class Kind:
    stage: str
    purpose: str
    loader: str
    sections: tuple[str, ...]


_GENERATOR, _DIFFUSION = "generator.decoding.LayoutGenerator", "diffusion.model.LayoutDiffusion"
_JUDGE = ("processor", "sample", "rubric", "workflow", "rule_labellers", "gate", "evaluator")
KINDS = {
    "generator": Kind("generator", "Uni-Layout's generator of layouts, before alignment.", _GENERATOR, ("generator",)),
    "evaluator": Kind(
        "evaluator",
        "Uni-Layout's evaluator: the probability that a layout is qualified.",
        "evaluator.model.LayoutEvaluator",
        ("generator", *_JUDGE),
    ),
    "aligned": Kind(
        "align", "Uni-Layout's generator, aligned to its evaluator.", _GENERATOR, ("generator", *_JUDGE, "align")
    ),
    "diffusion": Kind("diffusion", "UniLayDiff after pre-training, without relations.", _DIFFUSION, ("diffusion",)),
    "diffusion_lora": Kind(
        "diffusion_lora", "UniLayDiff, fine-tuned for relations.", _DIFFUSION, ("diffusion", "diffusion_lora")
    ),
    "fid": Kind("fid", "The network whose features layout FID compares.", "fid.network.FidNetwork", ("fid",)),
}


def card(
    model: str, manifest: Report, reports: Mapping[str, Report], licences: Mapping[str, str], params: str, code: str
) -> str:
    """`params` is the YAML of the model's sections, and `code` says which code trained it."""
    kind = KINDS[model]
    opening = f"---\nlibrary_name: layoutloop\ntags: [layout-generation]\n---\n# {model}\n\n{kind.purpose}\n"
    if "skipped" in manifest:
        return f"{opening}\nThere is no model here, since {manifest['skipped']}.\n\n## Code\n\n{code}\n"
    sources = [{"source": name, "origin": one, "licence": licences[name]} for name, one in manifest["data"].items()]
    measured, figures = _figures(model, reports)
    sections = {
        "Data": as_table(sources),
        "Labels": _labels(manifest),
        "Figures": f"{as_table(figures)}\nOn held-out data. {as_text(provenance(measured))}" if figures else "None.",
        "Limits": "\n".join(f"- {as_text(limit)}" for limit in _limits(manifest)),
        "Loading": as_code_block(_loading(kind.loader)),
        "Code": code,
        "Params": as_code_block(params),
    }
    return opening + "".join(f"\n## {heading}\n\n{text.rstrip()}\n" for heading, text in sections.items())


def _figures(model: str, reports: Mapping[str, Report]) -> tuple[Report, Rows]:
    if model == "evaluator":
        report = reports["evaluator"]
        return report, [
            row | {"ece": report["ece"] if row["task"] == "overall" else None} for row in TABLES[model](report)
        ]
    if model in ("generator", "aligned"):
        rows, when = TABLES["alignment"](reports["alignment"]), "before" if model == "generator" else ""
        return reports["alignment"], [row for row in rows if row["generator"].startswith(when)]
    states = {"diffusion": ("", "base"), "diffusion_lora": ("", "raw", "repaired"), "fid": ("",)}[model]
    return reports["diffusion"], [row for row in TABLES["diffusion"](reports["diffusion"]) if row["state"] in states]


def _labels(manifest: Report) -> str:
    if "label_source" not in manifest:
        return "None: it learned from the layouts alone."
    credits = "; ".join(manifest["label_credits"])
    origin = provenance({key: manifest.get(key) for key in ("label_source", "reasoning_writer")})
    return as_text(origin + f" Imported labels are the work of: {credits}." * bool(credits))


def _limits(manifest: Mapping[str, Any]) -> list[str]:
    limits = ["Its figures hold for data like its sources, whose terms may also bind its use."]
    if synthetic := [name for name, origin in manifest["data"].items() if origin == "synthetic"]:
        limits.append(f"Figures on synthetic sources ({', '.join(synthetic)}) say little about real layouts.")
    if manifest.get("pretrained"):
        limits.append(f"It started from {manifest['pretrained']}, whose licence and limits apply.")
    if "rules" in manifest.get("label_source", ""):
        limits.append("Rule labels are not human feedback: it has learned the rubric, and shares its blind spots.")
    if manifest.get("self_checked_labels"):
        limits.append(f"{manifest['self_checked_labels']:,} of its labels were checked by the person who gave them.")
    if tokens := manifest.get("tokens"):
        limits += [
            f"In the domain {domain} it knows {', '.join(labels)}, and up to {tokens['limits'][domain]} elements."
            for domain, labels in tokens["labels"].items()
        ]
    elif codec := manifest.get("codec"):
        limits.append(f"It knows {', '.join(codec['labels'])}, and up to {codec['slots']} elements. It reads no copy.")
    else:
        limits.append("FID from this network compares only with other FID from this network.")
    return limits


def _loading(loader: str) -> str:
    module, _, name = loader.rpartition(".")
    runtime = "" if name == "FidNetwork" else ", Runtime.for_inference()"
    imports = ["from pathlib import Path", f"from layoutloop.{module} import {name}"]
    imports += ["from layoutloop.training.runtime import Runtime"] * bool(runtime)
    return "\n".join([*imports, "", f'model = {name}.load(Path("."){runtime})  # this folder'])
