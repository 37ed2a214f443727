# The papers' models and settings, for GPUs. Epochs are given as steps over CGL's 48,544 training posters.
runtime: {seed: 1, threads: 8}
canvases: {long_side: 750}
diffusion:
  network:
    depth: 12
    heads: 8
    attention_width: 512
    layout_width: 128
    image_width: 256
    feed_forward: 1024
    pair_width: 64
    encoder_depth: 12
    encoder_feed_forward: 2048
    picture_height: 384
    picture_width: 256
    patch_size: 32
  target: epsilon
  low_noise_bias: 1.0
  task_weights: {unconditional: 2, c_to_sp: 1, cs_to_p: 1, completion: 1, mixed: 0}
  train: {steps: 758500, batch_size: 32, optimizer: adamw, learning_rate: 0.0001, weight_decay: 0.0}
diffusion_lora:
  relation_shares: [0.1]
  loss_weights: {relation: 0.2, content: 0.4, layout: 1.0, shortfall: 0.0}
  mask_sharpness: 1.0
  train: {steps: 455100, batch_size: 32, optimizer: adamw, learning_rate: 0.002, weight_decay: 0.0}
diffusion_sampler: {steps: 100, order: 1, low_noise_bias: 1.0, eta: 0.0, steering: 0.0, compile: true}
fid:
  width: 256
  layers: 4
  train: {steps: 1213600, batch_size: 64, optimizer: adamw, learning_rate: 0.0003, weight_decay: 0.001}
evaluate_diffusion: {canvases: 6002, protocol: layoutdit}
