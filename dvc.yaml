# The only graph. Each stage names its data, its code and its params, so exactly what changed runs again.
# `meta.runs` tells `layoutloop run` that a stage takes a GPU for its `model`, one for each `distributed` process, or
# all cores for a `pool`.
stages:
  check:
    desc: Check all of params.yaml before any output is cleared.
    cmd: python -m layoutloop.tasks.check
    deps:
      - params.yaml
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
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, limits.elements, generator]
    outs: [data/models/generator, reports/curves/generator]

  sample:
    desc: Draw and render candidates for labelling.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.sample
    deps:
      - data/samples
      - data/models/generator
    params: [runtime, distributed.processes, distributed.machines, sample, processor]
    outs: [data/candidates]

  rule_labels:
    desc: Annotate, inspect and audit the candidates by rule.
    cmd: python -m layoutloop.tasks.rule_labels
    deps:
      - data/candidates
    params: [runtime, rubric, workflow, rule_labellers]
    outs: [data/rule_labels, data/rule_audits.json]

  audit:
    desc: Report every batch's audits, and the quality of people's labelling.
    cmd: python -m layoutloop.tasks.audit
    deps:
      - data/rule_audits.json
      - data/labels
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
    params: [limits.elements, people, gate]
    outs: [data/accepted_labels]
    metrics: [reports/labels.json]

  reasoning:
    desc: Write the reasoning for the training labels.
    cmd: python -m layoutloop.tasks.reasoning
    deps:
      - data/accepted_labels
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
    params: [runtime, distributed.processes, distributed.machines, align]
    outs: [data/models/aligned, reports/curves/align]

  diffusion:
    desc: Pre-train the diffusion model.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.diffusion
    deps:
      - data/samples
      - reports/validation.json
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, diffusion]
    outs: [data/models/diffusion, reports/curves/diffusion]

  diffusion_lora:
    desc: Fine-tune the diffusion model for relations.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.diffusion_lora
    deps:
      - data/samples
      - data/models/diffusion
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, diffusion, diffusion_lora]
    outs: [data/models/diffusion_lora, reports/curves/diffusion_lora]

  fid:
    desc: Train the feature network of layout FID.
    meta: {runs: distributed}
    cmd: python -m layoutloop.tasks.fid
    deps:
      - data/samples
      - reports/validation.json
    params: [runtime, distributed.processes, distributed.machines, distributed.strategy, fid]
    outs: [data/models/fid, reports/curves/fid]

  evaluate_rubric:
    desc: Measure the rubric on held-out layouts and on planted faults.
    cmd: python -m layoutloop.tasks.evaluate_rubric
    deps:
      - data/samples
      - reports/validation.json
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
