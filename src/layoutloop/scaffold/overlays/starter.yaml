# Makes the next starter models, by training the present ones further.
synthetic:
  posters: {count: 12000}
  products: {count: 3000}
  adverts: {count: 15000}
  documents: {count: 8000}
start_from: {models: starter}
generator:
  train: {steps: 1500, learning_rate: 0.003}
sample:
  train_briefs: 500
  test_briefs: 100
  temperatures: [0.7, 1.0, 1.2, 1.4]
evaluator:
  train: {steps: 150}
diffusion:
  network: {depth: 4, pair_width: 64}
  train: {steps: 2200, learning_rate: 0.003}
diffusion_lora:
  train: {steps: 500}
align_diffusion: {method: null}
fid:
  train: {steps: 300}
