# The only graph. Each stage names its data, its code and its params, so exactly what changed runs again.
# `meta.runs` tells `layoutloop run` that a stage takes a GPU for its `model`, one for each `distributed` process, or
# all cores for a `pool`.
stages:
  check:
    desc: Check all of params.yaml before any output is cleared.
    cmd: python -m layoutloop.tasks.check
    deps:
      - params.yaml
      - tasks/check.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/locations.py
      - src/layoutloop/datasets/split_lists.py
      - src/layoutloop/datasets/synthetic
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    outs:
      - data/checked.json
      - data/element_limits
      - data/hub:
          persist: true

  synthesise:
    foreach: ${synthetic}
    do:
      desc: Draw a seeded synthetic source.
      cmd: python -m layoutloop.tasks.synthesise ${key}
      deps:
        - data/checked.json
        - data/element_limits/${key}.json
        - tasks/fingerprint.py
        - tasks/stage.py
        - tasks/synthesise.py
        - src/layoutloop/__init__.py
        - src/layoutloop/datasets/source_tables.py
        - src/layoutloop/datasets/synthetic
        - src/layoutloop/errors.py
        - src/layoutloop/layout
        - src/layoutloop/params/pinned.py
        - src/layoutloop/params/section.py
        - src/layoutloop/params/sources.py
        - src/layoutloop/store
        - src/layoutloop/telemetry.py
      params:
        - synthetic.${key}
      outs:
        - data/sources/${key}

  ingest:
    foreach: ${sources}
    do:
      desc: Read a source into a table, and prepare its pictures.
      meta: {runs: pool}
      cmd: python -m layoutloop.tasks.ingest ${key}
      deps:
        - data/checked.json
        - data/element_limits/${key}.json
        - ${item.path}
        - tasks/fingerprint.py
        - tasks/ingest.py
        - tasks/stage.py
        - src/layoutloop/__init__.py
        - src/layoutloop/datasets/cleaning.py
        - src/layoutloop/datasets/locations.py
        - src/layoutloop/datasets/preparation.py
        - src/layoutloop/datasets/readers
        - src/layoutloop/datasets/source_tables.py
        - src/layoutloop/datasets/split_lists.py
        - src/layoutloop/errors.py
        - src/layoutloop/layout
        - src/layoutloop/params/canvases.py
        - src/layoutloop/params/data.py
        - src/layoutloop/params/pinned.py
        - src/layoutloop/params/section.py
        - src/layoutloop/params/sources.py
        - src/layoutloop/processes.py
        - src/layoutloop/store
        - src/layoutloop/telemetry.py
        - src/layoutloop/vision
      params:
        - sources.${key}
        - canvases
        - limits.rejected_share
      outs:
        - data/sources/${key}:
            persist: true # the last good table outlives a source that has gone bad

  split:
    desc: Join the sources, drop duplicates and leaks, and fix the splits.
    cmd: python -m layoutloop.tasks.split
    deps:
      - data/sources
      - tasks/fingerprint.py
      - tasks/split.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/splitting.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/data.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [sources, synthetic, split]
    outs: [data/samples, data/imported_labels, data/canvases]
    metrics: [reports/split.json]

  validate:
    desc: Gate the sources and the joined table.
    cmd: python -m layoutloop.tasks.validate
    deps:
      - data/sources
      - data/samples
      - data/imported_labels
      - data/canvases
      - reports/split.json
      - tasks/fingerprint.py
      - tasks/stage.py
      - tasks/validate.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/expectations.py
      - src/layoutloop/datasets/soundness.py
      - src/layoutloop/datasets/validation.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/data.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [sources, synthetic, limits]
    metrics: [reports/validation.json]

  describe:
    desc: Report the data's counts and distributions, with a sheet of samples.
    cmd: python -m layoutloop.tasks.describe
    deps:
      - data/sources
      - data/samples
      - data/imported_labels
      - data/canvases
      - reports/split.json
      - tasks/describe.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/sheets.py
      - src/layoutloop/report/data.py
      - src/layoutloop/report/data_page.py
      - src/layoutloop/report/pages.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [sources]
    outs: [reports/data.html, reports/sheets/data.png]
    metrics: [reports/data.json]

  generator:
    desc: Train the generator on all four tasks.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.generator
    deps:
      - data/samples
      - reports/validation.json
      - tasks/fingerprint.py
      - tasks/generator.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/generator/cache.py
      - src/layoutloop/generator/decoding.py
      - src/layoutloop/generator/grammar.py
      - src/layoutloop/generator/instruction.py
      - src/layoutloop/generator/training.py
      - src/layoutloop/layout
      - src/layoutloop/params/data.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
      - src/layoutloop/vlm
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, limits.elements, generator]
    outs: [data/models/generator, reports/curves/generator]

  sample:
    desc: Draw and render candidates for labelling.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.sample
    deps:
      - data/samples
      - data/models/generator
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/sample.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/evaluator/processor.py
      - src/layoutloop/generator/cache.py
      - src/layoutloop/generator/decoding.py
      - src/layoutloop/generator/grammar.py
      - src/layoutloop/generator/instruction.py
      - src/layoutloop/generator/sampling.py
      - src/layoutloop/layout
      - src/layoutloop/params/evaluator.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/sampling.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/render/marks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training/checkpoints.py
      - src/layoutloop/training/runtime.py
      - src/layoutloop/vlm/backbone.py
      - src/layoutloop/vlm/description.py
      - src/layoutloop/vlm/model.py
      - src/layoutloop/vlm/tokens.py
    params: [runtime, distributed.processes, distributed.machines, sample, processor]
    outs: [data/candidates]

  rule_labels:
    desc: Annotate, inspect and audit the candidates by rule.
    cmd: python -m layoutloop.tasks.rule_labels
    deps:
      - data/candidates
      - tasks/fingerprint.py
      - tasks/rule_labels.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/errors.py
      - src/layoutloop/labeling/rules.py
      - src/layoutloop/labeling/workflow.py
      - src/layoutloop/layout
      - src/layoutloop/params/labels.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [runtime, rubric, workflow, rule_labellers]
    outs: [data/rule_labels, data/rule_audits.json]

  audit:
    desc: Report every batch's audits, and the quality of people's labelling.
    cmd: python -m layoutloop.tasks.audit
    deps:
      - data/rule_audits.json
      - data/labels
      - tasks/audit.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/errors.py
      - src/layoutloop/labeling/entries.py
      - src/layoutloop/labeling/journal.py
      - src/layoutloop/labeling/ledger.py
      - src/layoutloop/labeling/status.py
      - src/layoutloop/labeling/vetting.py
      - src/layoutloop/labeling/workflow.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/statistics.py
      - src/layoutloop/params/labels.py
      - src/layoutloop/params/people.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/vector.py
      - src/layoutloop/report/annotation.py
      - src/layoutloop/report/annotation_page.py
      - src/layoutloop/report/pages.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [people]
    outs: [reports/annotation.html]
    metrics: [reports/audit.json, reports/annotation.json]

  labels:
    desc: Gather the chosen labels, and open once they are valid and enough in every task and class.
    cmd: python -m layoutloop.tasks.labels
    deps:
      - data/samples
      - data/models/generator
      - data/candidates
      - data/rule_labels
      - data/imported_labels
      - data/labels
      - reports/audit.json
      - tasks/fingerprint.py
      - tasks/labels.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/expectations.py
      - src/layoutloop/datasets/validation.py
      - src/layoutloop/errors.py
      - src/layoutloop/labeling/admission.py
      - src/layoutloop/labeling/choosing.py
      - src/layoutloop/labeling/entries.py
      - src/layoutloop/labeling/gate.py
      - src/layoutloop/labeling/journal.py
      - src/layoutloop/labeling/ledger.py
      - src/layoutloop/labeling/status.py
      - src/layoutloop/labeling/vetting.py
      - src/layoutloop/labeling/workflow.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/statistics.py
      - src/layoutloop/params/data.py
      - src/layoutloop/params/labels.py
      - src/layoutloop/params/people.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [limits.elements, people, gate]
    outs: [data/accepted_labels]
    metrics: [reports/labels.json]

  reasoning:
    desc: Write the reasoning for the training labels.
    cmd: python -m layoutloop.tasks.reasoning
    deps:
      - data/accepted_labels
      - tasks/fingerprint.py
      - tasks/reasoning.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/expectations.py
      - src/layoutloop/datasets/validation.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/params/teachers.py
      - src/layoutloop/reasoning/client.py
      - src/layoutloop/reasoning/prompts.py
      - src/layoutloop/reasoning/replies.py
      - src/layoutloop/reasoning/teachers.py
      - src/layoutloop/reasoning/templates.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [rubric, teachers, calls.attempts]
    outs: [data/reasoning]
    metrics: [reports/reasoning.json]

  evaluator:
    desc: Train the evaluator from the generator's weights.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.evaluator
    deps:
      - data/models/generator
      - data/accepted_labels
      - data/reasoning
      - tasks/evaluator.py
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/evaluator
      - src/layoutloop/layout
      - src/layoutloop/params/evaluator.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/render/marks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
      - src/layoutloop/vlm
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, processor, evaluator]
    outs: [data/models/evaluator, reports/curves/evaluator]

  align:
    desc: Align the generator to the evaluator with DMPO.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.align
    deps:
      - data/samples
      - data/models/generator
      - data/models/evaluator
      - tasks/align.py
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/alignment
      - src/layoutloop/errors.py
      - src/layoutloop/evaluator/model.py
      - src/layoutloop/evaluator/processor.py
      - src/layoutloop/generator/cache.py
      - src/layoutloop/generator/decoding.py
      - src/layoutloop/generator/grammar.py
      - src/layoutloop/generator/instruction.py
      - src/layoutloop/layout
      - src/layoutloop/params/alignment.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/render/marks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
      - src/layoutloop/vlm
    params: [runtime, distributed.processes, distributed.machines, align]
    outs: [data/models/aligned, reports/curves/align]

  diffusion:
    desc: Pre-train the diffusion model.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.diffusion
    deps:
      - data/samples
      - reports/validation.json
      - tasks/diffusion.py
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/diffusion/blocks.py
      - src/layoutloop/diffusion/codec.py
      - src/layoutloop/diffusion/masks.py
      - src/layoutloop/diffusion/model.py
      - src/layoutloop/diffusion/network.py
      - src/layoutloop/diffusion/noise.py
      - src/layoutloop/diffusion/relation_injection.py
      - src/layoutloop/diffusion/sampling.py
      - src/layoutloop/diffusion/features.py
      - src/layoutloop/diffusion/guidance.py
      - src/layoutloop/diffusion/training.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/diffusion.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, diffusion]
    outs: [data/models/diffusion, reports/curves/diffusion]

  diffusion_lora:
    desc: Fine-tune the diffusion model for relations.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.diffusion_lora
    deps:
      - data/samples
      - data/models/diffusion
      - tasks/diffusion_lora.py
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/diffusion/blocks.py
      - src/layoutloop/diffusion/codec.py
      - src/layoutloop/diffusion/finetuning.py
      - src/layoutloop/diffusion/losses.py
      - src/layoutloop/diffusion/masks.py
      - src/layoutloop/diffusion/model.py
      - src/layoutloop/diffusion/network.py
      - src/layoutloop/diffusion/noise.py
      - src/layoutloop/diffusion/relation_injection.py
      - src/layoutloop/diffusion/sampling.py
      - src/layoutloop/diffusion/features.py
      - src/layoutloop/diffusion/guidance.py
      - src/layoutloop/diffusion/training.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/diffusion.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, diffusion, diffusion_lora]
    outs: [data/models/diffusion_lora, reports/curves/diffusion_lora]

  fid:
    desc: Train the feature network of layout FID.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.fid
    deps:
      - data/samples
      - reports/validation.json
      - tasks/fid.py
      - tasks/fingerprint.py
      - tasks/launching.py
      - tasks/stage.py
      - tasks/training.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/fid
      - src/layoutloop/layout
      - src/layoutloop/metrics/graphic.py
      - src/layoutloop/params/fid.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/processes.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, fid]
    outs: [data/models/fid, reports/curves/fid]

  evaluate_rubric:
    desc: Measure the rubric on held-out layouts and on planted faults.
    cmd: python -m layoutloop.tasks.evaluate_rubric
    deps:
      - data/samples
      - reports/validation.json
      - tasks/evaluate_rubric.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/sheets.py
      - src/layoutloop/report/rubric.py
      - src/layoutloop/rubric
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params: [runtime, rubric]
    outs: [reports/sheets/sources.png]
    metrics: [reports/rubric.json]

  evaluate_generator:
    desc: Check the unaligned generator on held-out briefs.
    meta: {runs: model}
    cmd: python -m layoutloop.tasks.evaluate_generator
    deps:
      - data/samples
      - data/models/generator
      - tasks/evaluate_generator.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/generator/cache.py
      - src/layoutloop/generator/decoding.py
      - src/layoutloop/generator/grammar.py
      - src/layoutloop/generator/instruction.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/content.py
      - src/layoutloop/metrics/graphic.py
      - src/layoutloop/metrics/max_iou.py
      - src/layoutloop/metrics/protocols.py
      - src/layoutloop/metrics/statistics.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/sampling.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/report/answers.py
      - src/layoutloop/report/generator.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training/checkpoints.py
      - src/layoutloop/training/runtime.py
      - src/layoutloop/vlm/backbone.py
      - src/layoutloop/vlm/description.py
      - src/layoutloop/vlm/model.py
      - src/layoutloop/vlm/tokens.py
    params: [runtime, rubric, evaluate]
    outs: [data/unaligned_layouts]
    metrics: [reports/generator_checks.json]

  evaluate_evaluator:
    desc: Measure the evaluator on a balanced test set.
    meta: {runs: model}
    cmd: python -m layoutloop.tasks.evaluate_evaluator
    deps:
      - data/accepted_labels
      - data/models/evaluator
      - tasks/evaluate_evaluator.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/evaluator/model.py
      - src/layoutloop/evaluator/processor.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/statistics.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/params/teachers.py
      - src/layoutloop/params/training.py
      - src/layoutloop/reasoning/client.py
      - src/layoutloop/reasoning/judging.py
      - src/layoutloop/reasoning/prompts.py
      - src/layoutloop/reasoning/replies.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/render/marks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/sheets.py
      - src/layoutloop/report/evaluator.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training/checkpoints.py
      - src/layoutloop/training/runtime.py
      - src/layoutloop/vlm/backbone.py
      - src/layoutloop/vlm/description.py
      - src/layoutloop/vlm/model.py
      - src/layoutloop/vlm/tokens.py
    params: [runtime, judges, calls.attempts]
    outs: [reports/sheets/evaluator.png, reports/sheets/mistakes.png]
    metrics: [reports/evaluator.json]

  evaluate_alignment:
    desc: Compare the generator before and after alignment.
    meta: {runs: model}
    cmd: python -m layoutloop.tasks.evaluate_alignment
    deps:
      - data/unaligned_layouts
      - reports/generator_checks.json
      - data/models/evaluator
      - data/models/aligned
      - tasks/evaluate_alignment.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/alignment/pairs.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/errors.py
      - src/layoutloop/evaluator/model.py
      - src/layoutloop/evaluator/processor.py
      - src/layoutloop/generator/cache.py
      - src/layoutloop/generator/decoding.py
      - src/layoutloop/generator/grammar.py
      - src/layoutloop/generator/instruction.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/content.py
      - src/layoutloop/metrics/graphic.py
      - src/layoutloop/metrics/max_iou.py
      - src/layoutloop/metrics/protocols.py
      - src/layoutloop/metrics/statistics.py
      - src/layoutloop/params/alignment.py
      - src/layoutloop/params/generator.py
      - src/layoutloop/params/rubric.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/training.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/grounds.py
      - src/layoutloop/render/marks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/sheets.py
      - src/layoutloop/repair
      - src/layoutloop/report/alignment.py
      - src/layoutloop/report/answers.py
      - src/layoutloop/rubric/captions.py
      - src/layoutloop/rubric/criteria.py
      - src/layoutloop/rubric/measures.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training/batches.py
      - src/layoutloop/training/checkpoints.py
      - src/layoutloop/training/runtime.py
      - src/layoutloop/vlm/backbone.py
      - src/layoutloop/vlm/description.py
      - src/layoutloop/vlm/model.py
      - src/layoutloop/vlm/tokens.py
    params: [runtime, rubric]
    outs: [reports/sheets/alignment.png]
    metrics: [reports/alignment.json, reports/generator.json]

  evaluate_diffusion:
    desc: Measure the diffusion model's raw and repaired samples.
    meta: {runs: model}
    cmd: python -m layoutloop.tasks.evaluate_diffusion
    deps:
      - data/samples
      - data/canvases
      - data/models/diffusion
      - data/models/diffusion_lora
      - data/models/fid
      - tasks/evaluate_diffusion.py
      - tasks/fingerprint.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/datasets/selection.py
      - src/layoutloop/diffusion/blocks.py
      - src/layoutloop/diffusion/briefs.py
      - src/layoutloop/diffusion/codec.py
      - src/layoutloop/diffusion/model.py
      - src/layoutloop/diffusion/network.py
      - src/layoutloop/diffusion/noise.py
      - src/layoutloop/diffusion/relation_injection.py
      - src/layoutloop/diffusion/sampling.py
      - src/layoutloop/diffusion/features.py
      - src/layoutloop/diffusion/guidance.py
      - src/layoutloop/errors.py
      - src/layoutloop/fid/network.py
      - src/layoutloop/layout
      - src/layoutloop/metrics/content.py
      - src/layoutloop/metrics/frechet.py
      - src/layoutloop/metrics/graphic.py
      - src/layoutloop/metrics/max_iou.py
      - src/layoutloop/metrics/protocols.py
      - src/layoutloop/params/diffusion.py
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/params/training.py
      - src/layoutloop/render/blocks.py
      - src/layoutloop/render/palettes.py
      - src/layoutloop/render/sheets.py
      - src/layoutloop/repair
      - src/layoutloop/report/diffusion.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
      - src/layoutloop/training/checkpoints.py
      - src/layoutloop/training/runtime.py
    params: [runtime, diffusion_sampler, evaluate_diffusion]
    outs: [reports/sheets/diffusion.png]
    metrics: [reports/diffusion.json]

  report:
    desc: Write the run's page and each model's card.
    cmd: python -m layoutloop.tasks.report
    deps:
      - data/models/generator
      - data/models/evaluator
      - data/models/aligned
      - data/models/diffusion
      - data/models/diffusion_lora
      - data/models/fid
      - reports/data.json
      - reports/rubric.json
      - reports/audit.json
      - reports/annotation.json
      - reports/labels.json
      - reports/evaluator.json
      - reports/alignment.json
      - reports/generator.json
      - reports/diffusion.json
      - reports/sheets/data.png
      - reports/sheets/mistakes.png
      - reports/sheets/alignment.png
      - reports/sheets/diffusion.png
      - tasks/fingerprint.py
      - tasks/report.py
      - tasks/stage.py
      - src/layoutloop/__init__.py
      - src/layoutloop/errors.py
      - src/layoutloop/layout
      - src/layoutloop/params/pinned.py
      - src/layoutloop/params/section.py
      - src/layoutloop/params/sources.py
      - src/layoutloop/report/cards.py
      - src/layoutloop/report/figures.py
      - src/layoutloop/report/markdown.py
      - src/layoutloop/report/pages.py
      - src/layoutloop/report/run_page.py
      - src/layoutloop/store
      - src/layoutloop/telemetry.py
    params:
      [runtime, licences, synthetic, generator, processor, sample, rubric, workflow, rule_labellers, gate, evaluator,
       align, diffusion, diffusion_lora, fid]
    outs:
      - reports/index.html
      - reports/cards:
          persist: true # so that DVC never skips the stage for its run cache: it also links the cards

plots:
  - reports/curves/generator/plots/metrics/loss.tsv: {x: step, y: loss, title: generator}
  - reports/curves/evaluator/plots/metrics/loss.tsv: {x: step, y: loss, title: evaluator}
  - reports/curves/align/plots/metrics/loss.tsv: {x: step, y: loss, title: align}
  - reports/curves/diffusion/plots/metrics/loss.tsv: {x: step, y: loss, title: diffusion}
  - reports/curves/diffusion_lora/plots/metrics/loss.tsv: {x: step, y: loss, title: diffusion_lora}
  - reports/curves/fid/plots/metrics/loss.tsv: {x: step, y: loss, title: fid}

artifacts:
  generator: {path: data/models/generator, type: model}
  evaluator: {path: data/models/evaluator, type: model}
  aligned: {path: data/models/aligned, type: model}
  diffusion: {path: data/models/diffusion, type: model}
  diffusion-lora: {path: data/models/diffusion_lora, type: model}
