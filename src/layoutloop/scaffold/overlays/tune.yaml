# From the starter models. The synthetic sources give briefs, and are rehearsed beside any source of the team's own.
synthetic:
  posters: {count: 1000, seed: 11}
  products: {count: 250, seed: 12}
  adverts: {count: 650, seed: 14}
  documents: {count: 400, seed: 13}
start_from: {models: starter, known_sources: [posters, products, adverts, documents]}
generator:
  train: {steps: 600, learning_rate: 0.002}
sample:
  train_briefs: 120
  test_briefs: 30
  temperatures: [0.7, 1.0, 1.2, 1.4]
gate: {minimum: 5}
evaluator:
  train: {steps: 40, learning_rate: 0.001}
align:
  briefs_per_round: 280
  train: {steps: 70}
diffusion:
  network: {depth: 4, pair_width: 64, patch_size: 16}
  train: {steps: 600, learning_rate: 0.002}
align_diffusion:
  content_weight: 3.0
  briefs_per_round: 300
  passes: 8
  train: {steps: 280, learning_rate: 0.0015}
distil_diffusion:
  briefs: 1200
  train: {steps: 120}
evaluate_diffusion: {canvases: 20}
evaluate: {briefs: 40, calibration_briefs: 10, temperatures: [0.4, 0.7, 1.0]}
