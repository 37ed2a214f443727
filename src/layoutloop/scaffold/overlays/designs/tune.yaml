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
  task_weights: {unconditional: 0.3, c_to_sp: 8, cs_to_p: 0.5, completion: 0.3, mixed: 2}
  low_noise_bias: 3.0
  train: {steps: 1100, batch_size: 48, learning_rate: 0.005}
diffusion_lora:
  task_weights: {unconditional: 0.3, c_to_sp: 6, cs_to_p: 0.5, completion: 0.3, relation: 2}
  train: {steps: 60, batch_size: 48, learning_rate: 0.001}
align_diffusion: {method: null}
fid:
  train: {steps: 30}
evaluate_diffusion: {canvases: 10}
evaluate: {briefs: 15, calibration_briefs: 5, temperatures: [0.7, 1.0]}
