# A pretrained small vision-language model, for one GPU. The rest is as in `cpu`.
# The LoRA and the optimiser were chosen in short runs on a CPU; see docs/results.md.
distributed: {loader_workers: 2}
synthetic:
  posters: {count: 16000}
  products: {count: 4000}
  adverts: {count: 10000}
  documents: {count: 16000}
generator:
  pretrained:
    model: HuggingFaceTB/SmolVLM-256M-Instruct
    revision: main
    picture_size: 256
    processor: {do_image_splitting: false, max_image_size: {longest_edge: 256}, size: {longest_edge: 256}, image_seq_len: 16}
  copy_tokens: 12
  lora_rank: 32
  train: {steps: 4500, learning_rate: 0.002, weight_decay: 0.01}
sample:
  train_briefs: 1200
  test_briefs: 500
  temperatures: [0.7, 1.0, 1.2, 1.4]
evaluator:
  lora_rank: 32
  train: {steps: 700, learning_rate: 0.0005, weight_decay: 0.01}
align:
  briefs_per_round: 640
  train: {steps: 200, learning_rate: 0.00005}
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
