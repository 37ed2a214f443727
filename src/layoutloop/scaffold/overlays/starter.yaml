# Makes the starter models: `cpu`'s data, generator and diffusion model, with the demo's labels and evaluation.
synthetic:
  posters: {count: 24000}
  products: {count: 6000}
  documents: {count: 16000}
generator:
  train: {steps: 4500}
sample:
  temperatures: [0.7, 1.0, 1.2, 1.4]
diffusion:
  network: {depth: 4, pair_width: 64}
  train: {steps: 7000}
diffusion_lora:
  train: {steps: 1000}
align_diffusion: {method: null}
fid:
  train: {steps: 600}
