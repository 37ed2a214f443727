# Documents alone, for Uni-Layout's Table 3. Put PubLayNet's train.json and val.json into raw/publaynet.
sources:
  publaynet: {format: coco, path: raw/publaynet, domain: document, origin: real}
licences:
  publaynet: CDLA-Permissive-1.0 (IBM)
synthetic: {}
generator:
  roles: false
  open_share: 0.1
  train: {steps: 6000, weight_decay: 0.1}
sample: {train_briefs: 800, test_briefs: 200, diffusion_share: 0.1, temperatures: [0.7, 1.0, 1.2]}
# Labels by rule teach the geometry branch all that there is to learn.
evaluator: {vlm_minimum: 1000}
align:
  briefs_per_round: 640
  samples_per_brief: 6
  passes: 1
  least_area: 0.85
  train: {steps: 100}
diffusion:
  network: {picture_height: 8, picture_width: 8, image_width: 16, encoder_feed_forward: 16, pair_width: 32}
  task_weights: {unconditional: 1, c_to_sp: 6, cs_to_p: 1, completion: 1, mixed: 1}
  train: {steps: 7000, batch_size: 48}
diffusion_lora:
  task_weights: {unconditional: 1, c_to_sp: 3, cs_to_p: 1, completion: 1, relation: 2}
  train: {steps: 400, batch_size: 48}
align_diffusion:
  briefs_per_round: 200
  passes: 4
  train: {steps: 50, learning_rate: 0.0002}
evaluate_diffusion: {canvases: 50}
evaluate: {briefs: 100, calibration_briefs: 30, temperatures: [0.5, 1.0]}
design: {steps: null, temperature: 0.4}
