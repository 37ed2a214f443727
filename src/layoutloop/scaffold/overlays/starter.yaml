# Makes the next starter models, by training the present ones further.
synthetic:
  posters: {count: 9000}
  products: {count: 2000}
  adverts: {count: 32000}
  documents: {count: 5000}
start_from: {models: starter}
generator:
  task_weights: {BFEF: 0.2, BCEF: 0.15, BCEC: 0.15, BFEC: 0.5}
  train: {steps: 1800, learning_rate: 0.003}
sample:
  train_briefs: 400
  test_briefs: 100
  temperatures: [0.7, 1.0, 1.2, 1.4]
evaluator:
  train: {steps: 150}
diffusion:
  network: {depth: 4, pair_width: 64}
  task_weights: {unconditional: 1, c_to_sp: 5, cs_to_p: 1, completion: 1, mixed: 2}
  train: {steps: 11000, learning_rate: 0.004}
diffusion_lora:
  task_weights: {unconditional: 1, c_to_sp: 3, cs_to_p: 1, completion: 1, relation: 2}
  train: {steps: 700}
align_diffusion: {method: null}
fid:
  train: {steps: 300}
