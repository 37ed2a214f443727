# The papers' models and settings, for GPUs. Epochs are given as steps: UniLayDiff's over CGL's 48,544 training
# posters, and Uni-Layout's over its 561,487 layouts and 96,000 labels. Its batch sizes are ours, since it states none.
runtime: {seed: 1, threads: 8}
distributed: {processes: 8, strategy: fsdp, loader_workers: 4, recompute: true, checkpoint_seconds: 7200}
sources:
  publaynet: {format: coco, path: raw/publaynet, domain: document, origin: real, send_to_hosted_models: true}
  cgl: {format: cgl, path: raw/cgl, origin: real, send_to_hosted_models: false}
  cgl-v2: {format: cgl-v2, path: raw/cgl-v2, origin: real, send_to_hosted_models: false}
  ep-layout: {format: uni-layout, path: raw/ep-layout, boxes: xyxy, origin: real, send_to_hosted_models: false}
  layout-hf100k: {format: uni-layout, path: raw/layout-hf100k, boxes: xyxy, origin: real, send_to_hosted_models: false}
licences:
  publaynet: CDLA-Permissive-1.0 (IBM)
  cgl: CC BY-NC-SA 4.0, by its Hub copy's card
  cgl-v2: none stated
  ep-layout: academic research only; passing it on needs JD's written permission
  layout-hf100k: academic research only; passing it on needs JD's written permission
synthetic: {}
canvases: {long_side: 750}
generator:
  pretrained: {model: llava-hf/llava-1.5-7b-hf, revision: main, picture_size: 336, processor: {}}
  copy_tokens: 48
  roles: false
  task_weights: {BFEF: 0.606, BCEF: 0.108, BCEC: 0.108, BFEC: 0.178}
  train: {steps: 175465, batch_size: 32, optimizer: adamw, learning_rate: 0.000002, decay: cosine, weight_decay: 0.0}
split: {siblings: false}
sample: {diffusion_share: 0.0}
rubric: {learn: false}
rule_labellers: {admit: false}
people: {pairs: {train: 0, test: 0}, posters: false}
gate: {label_sources: [human], minimum: 500}
teachers:
  vision: {url: "https://api.openai.com/v1", model: gpt-4o, key_variable: OPENAI_API_KEY, max_tokens: 300}
  text: {url: "https://api.deepseek.com/v1", model: deepseek-flash, key_variable: DEEPSEEK_API_KEY, max_tokens: 4000}
evaluator:
  branches: []
  patience: 0
  train: {steps: 30000, batch_size: 32, optimizer: adamw, learning_rate: 0.000002, decay: cosine, weight_decay: 0.0}
align:
  fault_cost: 0.0
  tie: 0.0
  least_area: 0.0
  samples_per_brief: 2
  passes: 1
  expert_iteration: false
  train: {steps: 36000, batch_size: 8, learning_rate: 0.00002, decay: cosine}
evaluate: {briefs: 1000}
diffusion:
  sources: [cgl]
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
    additions: []
  target: epsilon
  low_noise_bias: 1.0
  task_weights: {unconditional: 2, c_to_sp: 1, cs_to_p: 1, completion: 1, mixed: 0}
  train: {steps: 758500, batch_size: 32, optimizer: adamw, learning_rate: 0.0001, weight_decay: 0.0}
diffusion_lora:
  relation_shares: [0.1]
  loss_weights: {relation: 0.2, content: 0.4, layout: 1.0, shortfall: 0.0}
  mask_sharpness: 1.0
  train: {steps: 455100, batch_size: 32, optimizer: adamw, learning_rate: 0.002, weight_decay: 0.0}
align_diffusion: {method: null}
design: {grid: false}
diffusion_sampler: {steps: 100, order: 1, low_noise_bias: 1.0, eta: 0.0, steering: 0.0, compile: true}
fid:
  width: 256
  layers: 4
  train: {steps: 1213600, batch_size: 64, optimizer: adamw, learning_rate: 0.0003, weight_decay: 0.001}
evaluate_diffusion: {sources: [cgl], canvases: 6002, protocol: layoutdit}
