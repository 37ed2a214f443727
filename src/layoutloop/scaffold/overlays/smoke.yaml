# Every stage, at the least size that runs. Its models learn next to nothing.
synthetic:
  posters: {count: 240}
  products: {count: 80}
  adverts: {count: 40}
  documents: {count: 120}
limits:
  elements: {document: 12}
split: {test: 0.15, calibration: 0.1}
generator:
  backbone: {width: 32, layers: 1, heads: 2, feed_forward: 32, vision_width: 16, picture_size: 32}
  bins: 32
  train: {steps: 120, batch_size: 8, learning_rate: 0.02}
sample: {train_briefs: 60, test_briefs: 12, open_share: 0.5}
# Lenient, so that a model this weak earns both verdicts.
rubric: {overlap: 0.15, occlusion: 0.7, misalignment: 0.2}
workflow: {batch_size: 200}
gate: {minimum: 1}
evaluator:
  vlm_minimum: 0
  train: {steps: 20, batch_size: 8}
align:
  tie: 0.0
  briefs_per_round: 16
  lora_rank: 2
  train: {steps: 4, batch_size: 4}
diffusion:
  network: {depth: 1, attention_width: 16, layout_width: 16, image_width: 16, feed_forward: 16, pair_width: 8}
  train: {steps: 10, batch_size: 8}
diffusion_lora:
  train: {steps: 4, batch_size: 8}
align_diffusion:
  briefs_per_round: 8
  samples_per_brief: 3
  tie: 0.0
  train: {steps: 4, batch_size: 4}
distil_diffusion:
  briefs: 8
  train: {steps: 3, batch_size: 8}
diffusion_sampler: {steps: 4}
fid:
  width: 16
  layers: 1
  train: {steps: 4, batch_size: 8}
evaluate_diffusion: {canvases: 6}
evaluate: {briefs: 4, calibration_briefs: 4, temperatures: [0.5, 1.0]}
experiments: {seeds: [0, 1], evaluator_steps: 4, align_steps: 2, best_of: 2, diffusion_steps: 2, fine_tuning_steps: 2}
