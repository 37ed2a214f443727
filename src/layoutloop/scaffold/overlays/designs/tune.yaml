# Over `tune`, for a folder of past ads. They give about 1,000 examples, and the synthetic sources are rehearsed.
synthetic:
  posters: {count: 150}
  products: {count: 60}
  adverts: {count: 400}
  documents: {count: 100}
limits: {rejected_share: 0.5}
split: {test: 0.2}
generator:
  task_weights: {BFEF: 0.05, BCEF: 0.05, BCEC: 0.05, BFEC: 0.85}
  train: {steps: 250}
sample: {train_briefs: 60, test_briefs: 20}
rule_labellers: {annotator_error: 0.0}
align:
  tie: 0.0
  briefs_per_round: 100
  train: {steps: 8}
diffusion:
  train: {steps: 600, batch_size: 48}
diffusion_lora:
  train: {steps: 80, batch_size: 48}
align_diffusion: {method: null}
fid:
  train: {steps: 30}
evaluate_diffusion: {canvases: 10}
evaluate: {briefs: 15, calibration_briefs: 5, temperatures: [0.7, 1.0]}
