"""A card for each model: what it learned from, how, how well, and what it must not be trusted with."""

from collections.abc import Mapping
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from layoutloop.models import Model
from layoutloop.report.figures import CURVES, TABLES, Report, Rows, provenance
from layoutloop.report.markdown import as_code_block, as_table, as_text


def card(
    model: Model,
    manifest: Report,
    record: Report,
    reports: Mapping[str, Report],
    licences: Mapping[str, str],
    digest: str,
) -> str:
    """`record` is that of the model's training, and `digest` that of its files."""
    opening = (
        f"---\nlibrary_name: layoutloop\ntags: [layout-generation]\n---\n# {model.folder.name}\n\n{model.purpose}\n"
    )
    code = f"{_code(record)} The files in this folder have the digest {digest}."
    if "skipped" in manifest:
        return f"{opening}\nThere is no model here, since {manifest['skipped']}.\n\n## Code\n\n{code}\n"
    sources = [{"source": name, "origin": one, "licence": licences[name]} for name, one in manifest["data"].items()]
    figures, measured = _figures(model, reports), provenance(reports.get(model.measured_in or "", {}))
    sections = {
        "Data": as_table(sources),
        "Labels": _labels(manifest),
        "Figures": f"{as_table(figures)}\nOn held-out data. {as_text(measured)}" if figures else "None.",
        "Limits": "\n".join(f"- {as_text(limit)}" for limit in _limits(manifest)),
        "Loading": as_code_block(_loading(model)),
        "Code": code,
        "Params": _params(record),
    }
    return opening + "".join(f"\n## {heading}\n\n{text.rstrip()}\n" for heading, text in sections.items())


def _code(record: Report) -> str:
    if "libraries" not in record:
        return "Trained by layoutloop 0.1.0, which did not record its libraries."
    libraries = ", ".join(f"{name} {version}" for name, version in record["libraries"].items())
    return (
        f"Trained by layoutloop {record['layoutloop']}, in version {record['version']} of the stage "
        f"`{record['stage']}`, whose code had the digest {record['code']}. Libraries: {libraries}."
    )


def _params(record: Report) -> str:
    def as_yaml(of: Report) -> str:
        YAML(typ="safe").dump(of["params"], text := StringIO())
        return as_code_block(text.getvalue())

    parents = [(name, parent) for name, parent in record.get("parents", {}).items() if parent]
    return as_yaml(record) + "".join(f"\nThose of the model `{name}`:\n\n{as_yaml(parent)}" for name, parent in parents)


def _figures(model: Model, reports: Mapping[str, Report]) -> Rows:
    if model.measured_in is None:
        return []
    rows = (TABLES | CURVES)[model.table or model.measured_in](reports[model.measured_in])
    if "ece" in (report := reports[model.measured_in]):
        rows = [row | {"ece": report["ece"] if row["task"] == "overall" else None} for row in rows]
    return [row for row in rows if not model.rows or any(name in row.values() for name in model.rows)]


def _labels(manifest: Report) -> str:
    if "label_source" not in manifest:
        return "None: it learned from the layouts alone."
    credits = "; ".join(manifest["label_credits"])
    origin = provenance({key: manifest.get(key) for key in ("label_source", "not_accepted", "reasoning_writer")})
    return as_text(origin + f" Imported labels are the work of: {credits}." * bool(credits))


def _limits(manifest: Mapping[str, Any]) -> list[str]:
    limits = ["Its figures hold for data like its sources, whose terms may also bind its use."]
    if synthetic := [name for name, origin in manifest["data"].items() if origin == "synthetic"]:
        limits.append(f"Figures on synthetic sources ({', '.join(synthetic)}) say little about real layouts.")
    if manifest.get("pretrained"):
        limits.append(f"It started from {manifest['pretrained']}, whose licence and limits apply.")
    if parent := manifest.get("started_from"):
        how = "It is, without further training," if parent["kept"] else "It started from"
        limits.append(f"{how} the model {parent['digest']} in {parent['models']}, whose sizes and limits apply.")
        if parent["label_credits"]:
            limits.append(f"That model learned from labels by: {'; '.join(parent['label_credits'])}.")
        if count := parent.get("not_accepted"):
            limits.append(f"That model learned from {count:,} labels that were not accepted.")
    if imported := manifest.get("imported"):
        limits.append(f"{imported['labels']:,} of its labels were imported, and not audited.")
        limits.append(f"Its labels are of these kinds alone: {', '.join(imported['kinds'])}.")
        if manifest["label_source"] != "human":
            limits.append("Labels by rules or by a model are not human feedback.")
    elif "likeness" in manifest.get("ensemble", {}).get("branches", {}) and manifest["label_source"] == "rules":
        limits.append("Rule labels are not human feedback: it has learned how like your ads a poster is, and no more.")
    elif "rules" in manifest.get("label_source", ""):
        limits.append("Rule labels are not human feedback: it has learned the rubric, and shares its blind spots.")
    if drawing := manifest.get("ensemble", {}).get("branches", {}).get("drawing"):
        limits.append(f"It needs {drawing['encoder']['dinov2']}, which is not in this folder.")
    if manifest.get("self_checked_labels"):
        limits.append(f"{manifest['self_checked_labels']:,} of its labels were checked by the person who gave them.")
    if count := manifest.get("not_accepted"):
        limits.append(
            f"{count:,} of its labels were not accepted: their batches failed their audits, and were admitted. "
            "Each is weighted by how far its labellers agreed."
        )
    if tokens := manifest.get("tokens"):
        limits += [
            f"In the domain {domain} it knows {', '.join(labels)}, and up to {tokens['limits'][domain]} elements."
            for domain, labels in tokens["labels"].items()
        ]
    elif codec := manifest.get("codec"):
        limits.append(f"It knows {', '.join(codec['labels'])}, and up to {codec['slots']} elements. It reads no copy.")
    elif "network" in manifest:
        limits.append("FID from this network compares only with other FID from this network.")
    return limits


def _loading(model: Model) -> str:
    module, _, name = model.loader.partition(":")
    return (
        f"from pathlib import Path\nfrom {module} import {name}\nfrom layoutloop.training.runtime import Runtime\n\n"
        f'model = {name}.load(Path("."), Runtime.for_inference())  # this folder'
    )
