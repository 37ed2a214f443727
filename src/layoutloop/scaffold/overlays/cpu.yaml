# The demo on more data and trained longer, with a deeper diffusion model.
synthetic:
  posters: {count: 16000}
  products: {count: 4000}
  adverts: {count: 10000}
  documents: {count: 16000}
generator:
  train: {steps: 3400, weight_decay: 0.1}
sample:
  train_briefs: 1200
  test_briefs: 500
  temperatures: [0.7, 1.0, 1.2, 1.4]
evaluator:
  train: {steps: 700}
align:
  briefs_per_round: 640
  train: {steps: 200, batch_size: 32}
diffusion:
  network: {depth: 4, pair_width: 64, patch_size: 16}
  train: {steps: 5600, weight_decay: 0.08}
diffusion_lora:
  train: {steps: 1000}
align_diffusion:
  briefs_per_round: 640
  train: {steps: 300}
distil_diffusion:
  briefs: 6000
  train: {steps: 900, learning_rate: 0.0005}
fid:
  train: {steps: 1500}
evaluate_diffusion: {canvases: 1000}
evaluate: {briefs: 500, calibration_briefs: 150}
