# `layoutloop init` writes layoutloop's stages from their declarations. It keeps stages of your own, and any `frozen:`.
# A stage reruns when its data, its params or its version in layoutloop.json changes.
stages:
  check:
    desc: Check all of params.yaml before any output is cleared.
    cmd: python -m layoutloop.tasks.check
    deps:
      - params.yaml
      - layoutloop.json
    params:
      - layoutloop.json:
          - stages.check
    outs:
      - data/checked.json:
          persist: true
      - data/element_limits:
          persist: true
      - data/hub:
          persist: true
  ingest:
    foreach: ${sources}
    do:
      desc: Read a source into a table, and prepare its pictures.
      meta:
        runs: pool
      cmd: python -m layoutloop.tasks.ingest ${key}
      deps:
        - data/checked.json
        - data/element_limits/${key}.json
        - ${item.path}
      params:
        - sources.${key}
        - canvases
        - limits.rejected_share
        - layoutloop.json:
            - stages.ingest
      outs:
        - data/sources/${key}:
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
        - layoutloop.json:
            - stages.synthesise
      outs:
        - data/sources/${key}:
            persist: true
  split:
    desc: Join the sources, drop duplicates and leaks, and fix the splits.
    cmd: python -m layoutloop.tasks.split
    deps:
      - data/sources
    params:
      - sources
      - synthetic
      - split
      - start_from.models
      - layoutloop.json:
          - stages.split
    outs:
      - data/samples:
          persist: true
      - data/imported_labels:
          persist: true
      - data/canvases:
          persist: true
    metrics:
      - reports/split.json:
          persist: true
  brand:
    desc: Learn the looks and the kit of your past ads.
    cmd: python -m layoutloop.tasks.brand
    deps:
      - data/sources
      - data/samples
    params:
      - sources
      - layoutloop.json:
          - stages.brand
    outs:
      - data/brand:
          persist: true
  conventions:
    desc: Learn each domain's roles, layering and tolerances.
    cmd: python -m layoutloop.tasks.conventions
    deps:
      - data/samples
    params:
      - rubric
      - layoutloop.json:
          - stages.conventions
    outs:
      - data/conventions.json:
          persist: true
      - data/layering.json:
          persist: true
    metrics:
      - reports/conventions.json:
          persist: true
  describe:
    desc: Report the data's counts and distributions, with a sheet of samples.
    cmd: python -m layoutloop.tasks.describe
    deps:
      - data/sources
      - data/samples
      - data/imported_labels
      - data/canvases
      - reports/split.json
      - reports/conventions.json
    params:
      - sources
      - layoutloop.json:
          - stages.describe
    outs:
      - reports/data.html:
          persist: true
      - reports/sheets/data.png:
          persist: true
    metrics:
      - reports/data.json:
          persist: true
  validate:
    desc: Gate the sources and the joined table.
    cmd: python -m layoutloop.tasks.validate
    deps:
      - data/sources
      - data/samples
      - data/imported_labels
      - data/canvases
      - reports/split.json
      - data/conventions.json
    params:
      - sources
      - synthetic
      - limits
      - layoutloop.json:
          - stages.validate
    outs:
      - data/validated.json:
          persist: true
    metrics:
      - reports/validation.json:
          persist: true
  evaluate_rubric:
    desc: Measure the rubric on held-out layouts and on planted faults.
    cmd: python -m layoutloop.tasks.evaluate_rubric
    deps:
      - data/samples
      - data/validated.json
      - data/conventions.json
    params:
      - runtime.seed
      - rubric
      - layoutloop.json:
          - stages.evaluate_rubric
    outs:
      - reports/sheets/sources.png:
          persist: true
    metrics:
      - reports/rubric.json:
          persist: true
  generator:
    desc: Train the generator on all four tasks.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.generator
    deps:
      - data/samples
      - data/validated.json
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - limits.elements
      - start_from
      - generator
      - layoutloop.json:
          - stages.generator
    outs:
      - data/models/generator:
          persist: true
      - reports/curves/generator:
          persist: true
  select_posters:
    desc: Pick the training layouts of the diffusion model and of FID's network.
    cmd: python -m layoutloop.tasks.select_posters
    deps:
      - data/samples
      - data/validated.json
    params:
      - diffusion.sources
      - curves.detailed
      - layoutloop.json:
          - stages.select_posters
    outs:
      - data/diffusion_samples:
          persist: true
      - data/fid_samples:
          persist: true
  evaluate_generator:
    desc: Check the unaligned generator on held-out briefs.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.evaluate_generator
    deps:
      - data/samples
      - data/models/generator
      - data/conventions.json
    params:
      - runtime.seed
      - runtime.precision
      - rubric
      - evaluate
      - layoutloop.json:
          - stages.evaluate_generator
    outs:
      - data/unaligned_layouts:
          persist: true
    metrics:
      - reports/generator_checks.json:
          persist: true
  diffusion:
    desc: Pre-train the diffusion model.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.diffusion
    deps:
      - data/diffusion_samples
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - start_from
      - diffusion
      - layoutloop.json:
          - stages.diffusion
    outs:
      - data/models/diffusion:
          persist: true
      - reports/curves/diffusion:
          persist: true
  fid:
    desc: Train the feature network of layout FID.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.fid
    deps:
      - data/fid_samples
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - start_from
      - fid
      - layoutloop.json:
          - stages.fid
    outs:
      - data/models/fid:
          persist: true
      - reports/curves/fid:
          persist: true
  diffusion_lora:
    desc: Fine-tune the diffusion model for relations.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.diffusion_lora
    deps:
      - data/diffusion_samples
      - data/models/diffusion
      - data/layering.json
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - diffusion.target
      - diffusion.low_noise_bias
      - diffusion_lora
      - layoutloop.json:
          - stages.diffusion_lora
    outs:
      - data/models/diffusion_lora:
          persist: true
      - reports/curves/diffusion_lora:
          persist: true
  evaluate_diffusion:
    desc: Measure the diffusion model's raw and repaired samples.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.evaluate_diffusion
    deps:
      - data/samples
      - data/canvases
      - data/models/diffusion
      - data/models/diffusion_lora
      - data/models/fid
    params:
      - runtime.seed
      - runtime.precision
      - diffusion_sampler
      - evaluate_diffusion
      - layoutloop.json:
          - stages.evaluate_diffusion
    outs:
      - reports/sheets/diffusion.png:
          persist: true
    metrics:
      - reports/diffusion.json:
          persist: true
  sample:
    desc: Draw and render candidates for labelling.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.sample
    deps:
      - data/samples
      - data/models/generator
      - data/models/diffusion_lora
    params:
      - runtime.seed
      - runtime.precision
      - sample
      - processor
      - diffusion_sampler.steps
      - diffusion_sampler.order
      - diffusion_sampler.low_noise_bias
      - diffusion_sampler.eta
      - diffusion_sampler.temperature
      - diffusion_sampler.steering
      - layoutloop.json:
          - stages.sample
    outs:
      - data/candidates:
          persist: true
  rule_labels:
    desc: Annotate, inspect and audit the candidates by rule.
    cmd: python -m layoutloop.tasks.rule_labels
    deps:
      - data/candidates
      - data/conventions.json
    params:
      - runtime.seed
      - rubric
      - workflow
      - rule_labellers
      - layoutloop.json:
          - stages.rule_labels
    outs:
      - data/rule_labels:
          persist: true
      - data/rule_audits.json:
          persist: true
  audit:
    desc: Report every batch's audits, and the quality of people's labelling.
    cmd: python -m layoutloop.tasks.audit
    deps:
      - data/rule_audits.json
      - data/labels
    params:
      - layoutloop.json:
          - stages.audit
    outs:
      - reports/annotation.html:
          persist: true
    metrics:
      - reports/audit.json:
          persist: true
      - reports/annotation.json:
          persist: true
  labels:
    desc: Gather the chosen labels, and open once they are valid and enough in every task and class.
    cmd: python -m layoutloop.tasks.labels
    deps:
      - data/sources
      - data/samples
      - data/models/generator
      - data/candidates
      - data/rule_labels
      - data/imported_labels
      - data/labels
      - reports/audit.json
    params:
      - limits.elements
      - gate
      - start_from.models
      - sample.train_briefs
      - evaluator.branches
      - layoutloop.json:
          - stages.labels
    outs:
      - data/accepted_labels:
          persist: true
    metrics:
      - reports/labels.json:
          persist: true
  reasoning:
    desc: Write the reasoning for the training labels.
    cmd: python -m layoutloop.tasks.reasoning
    deps:
      - data/accepted_labels
      - data/conventions.json
    params:
      - rubric
      - teachers
      - sources
      - calls.attempts
      - evaluator.branches
      - evaluator.calibration_share
      - evaluator.vlm_minimum
      - layoutloop.json:
          - stages.reasoning
    outs:
      - data/reasoning:
          persist: true
    metrics:
      - reports/reasoning.json:
          persist: true
  evaluator:
    desc: Train the evaluator from the generator's weights.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.evaluator
    deps:
      - data/models/generator
      - data/accepted_labels
      - data/reasoning
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - start_from
      - processor
      - evaluator
      - layoutloop.json:
          - stages.evaluator
    outs:
      - data/models/evaluator:
          persist: true
      - reports/curves/evaluator:
          persist: true
  align:
    desc: Align the generator to the evaluator with DMPO.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.align
    deps:
      - data/samples
      - data/accepted_labels
      - data/models/generator
      - data/models/evaluator
      - data/conventions.json
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - rubric
      - align
      - layoutloop.json:
          - stages.align
    outs:
      - data/models/aligned:
          persist: true
      - reports/curves/align:
          persist: true
  align_diffusion:
    desc: Align the diffusion model to the evaluator.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.align_diffusion
    deps:
      - data/diffusion_samples
      - data/accepted_labels
      - data/models/diffusion_lora
      - data/models/evaluator
      - data/conventions.json
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - rubric
      - diffusion.target
      - diffusion.low_noise_bias
      - diffusion_lora
      - align_diffusion
      - diffusion_sampler.steps
      - diffusion_sampler.order
      - diffusion_sampler.low_noise_bias
      - diffusion_sampler.eta
      - diffusion_sampler.temperature
      - diffusion_sampler.steering
      - layoutloop.json:
          - stages.align_diffusion
    outs:
      - data/models/diffusion_aligned:
          persist: true
      - reports/curves/align_diffusion:
          persist: true
  evaluate_evaluator:
    desc: Measure the evaluator on a balanced test set.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.evaluate_evaluator
    deps:
      - data/accepted_labels
      - data/models/evaluator
    params:
      - runtime.seed
      - runtime.precision
      - rubric
      - judges
      - sources
      - calls.attempts
      - layoutloop.json:
          - stages.evaluate_evaluator
    outs:
      - reports/sheets/evaluator.png:
          persist: true
      - reports/sheets/mistakes.png:
          persist: true
    metrics:
      - reports/evaluator.json:
          persist: true
  distil_diffusion:
    desc: Distil the aligned diffusion model to a few steps, if distil_diffusion.timesteps has any.
    meta:
      runs: distributed
    cmd: python -m layoutloop.tasks.distil_diffusion
    deps:
      - data/diffusion_samples
      - data/accepted_labels
      - data/models/diffusion_lora
      - data/models/diffusion_aligned
    params:
      - runtime.seed
      - runtime.precision
      - curves
      - distil_diffusion
      - diffusion_sampler.steps
      - diffusion_sampler.order
      - diffusion_sampler.low_noise_bias
      - diffusion_sampler.eta
      - diffusion_sampler.temperature
      - diffusion_sampler.steering
      - layoutloop.json:
          - stages.distil_diffusion
    outs:
      - data/models/diffusion_distilled:
          persist: true
      - reports/curves/distil_diffusion:
          persist: true
  evaluate_alignment:
    desc: Compare both models before and after alignment.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.evaluate_alignment
    deps:
      - data/samples
      - data/unaligned_layouts
      - reports/generator_checks.json
      - data/models/evaluator
      - data/models/generator
      - data/models/aligned
      - data/models/diffusion_lora
      - data/models/diffusion_aligned
      - data/conventions.json
    params:
      - runtime.seed
      - runtime.precision
      - rubric
      - diffusion_sampler
      - evaluate
      - design.steps
      - design.temperature
      - layoutloop.json:
          - stages.evaluate_alignment
    outs:
      - reports/sheets/alignment.png:
          persist: true
    metrics:
      - reports/alignment.json:
          persist: true
      - reports/generator.json:
          persist: true
  evaluate_distillation:
    desc: Compare the distilled diffusion model with its teacher.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.evaluate_distillation
    deps:
      - data/samples
      - data/models/diffusion_lora
      - data/models/diffusion_aligned
      - data/models/diffusion_distilled
      - data/models/evaluator
      - data/models/fid
      - data/conventions.json
    params:
      - runtime.seed
      - runtime.precision
      - rubric
      - diffusion_sampler
      - evaluate_diffusion
      - layoutloop.json:
          - stages.evaluate_distillation
    metrics:
      - reports/distillation.json:
          persist: true
  recommend:
    desc: Choose the model that `generate` uses, and try it on any held-out ads.
    meta:
      runs: model
    cmd: python -m layoutloop.tasks.recommend
    deps:
      - reports/alignment.json
      - data/sources
      - data/samples
      - data/brand
      - data/conventions.json
      - data/models/evaluator
      - data/models/generator
      - data/models/aligned
      - data/models/diffusion_lora
      - data/models/diffusion_aligned
    params:
      - runtime.seed
      - runtime.precision
      - limits.elements
      - diffusion_sampler.steps
      - diffusion_sampler.order
      - diffusion_sampler.low_noise_bias
      - diffusion_sampler.eta
      - diffusion_sampler.temperature
      - diffusion_sampler.steering
      - layoutloop.json:
          - stages.recommend
    outs:
      - data/models/recommended.json:
          persist: true
      - reports/sheets/brand.png:
          persist: true
    metrics:
      - reports/brand.json:
          persist: true
  report:
    desc: Write the run's page and each model's card.
    cmd: python -m layoutloop.tasks.report
    deps:
      - data/models/generator
      - data/models/evaluator
      - data/models/aligned
      - data/models/diffusion
      - data/models/diffusion_lora
      - data/models/diffusion_aligned
      - data/models/diffusion_distilled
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
      - reports/distillation.json
      - reports/brand.json
      - reports/sheets/mistakes.png
      - reports/sheets/alignment.png
      - reports/sheets/diffusion.png
      - reports/sheets/brand.png
      - reports/curves/generator
      - reports/curves/diffusion
      - reports/curves/diffusion_lora
      - reports/curves/fid
      - reports/curves/evaluator
      - reports/curves/align
      - reports/curves/align_diffusion
      - reports/curves/distil_diffusion
    params:
      - licences
      - synthetic
      - layoutloop.json:
          - stages.report
    outs:
      - reports/index.html:
          persist: true
      - reports/run.json:
          persist: true
      - reports/cards:
          persist: true
plots:
  - reports/curves/generator/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: generator
  - reports/curves/diffusion/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: diffusion
  - reports/curves/fid/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: fid
  - reports/curves/diffusion_lora/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: diffusion_lora
  - reports/curves/evaluator/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: evaluator
  - reports/curves/align/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: align
  - reports/curves/align_diffusion/plots/metrics/loss.tsv:
      x: step
      y: loss
      title: align_diffusion
artifacts:
  generator:
    path: data/models/generator
    type: model
  diffusion:
    path: data/models/diffusion
    type: model
  fid:
    path: data/models/fid
    type: model
  diffusion-lora:
    path: data/models/diffusion_lora
    type: model
  evaluator:
    path: data/models/evaluator
    type: model
  aligned:
    path: data/models/aligned
    type: model
  diffusion-aligned:
    path: data/models/diffusion_aligned
    type: model
  diffusion-distilled:
    path: data/models/diffusion_distilled
    type: model
