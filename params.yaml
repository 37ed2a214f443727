# Everything that decides a run's results. Only a source has optional keys. You may add sections of your own;
# an unknown key in one of these stops the run.
# Lengths are shares of the canvas's width or height, and areas are shares of its area.

runtime:
  seed: 0
  threads: 1 # for each stage; `layoutloop run` runs (cores / threads) stages side by side
  device: auto # auto takes a GPU if torch can use one; cpu; cuda
  precision: auto # auto takes bf16 where the hardware has it; bf16; fp32

distributed: # every stage that trains, and `sample`; see docs/scaling.md
  processes: 1 # on each machine, one for each GPU; they share each batch
  machines: 1
  strategy: ddp # or fsdp, which gives each process only its part of the weights and of the optimiser
  accumulation: 1 # parts in which each process takes its share of a batch, to save memory
  loader_workers: 0 # further processes for each of them, which collate batches while a GPU trains
  recompute: false # true works out the vision-language model's activations twice, to save memory
  checkpoint_seconds: 300 # a training that is killed loses about this much

curves: # what every training records in reports/curves; see docs/lead.md
  points: 1000 # about this many, and at most one a step
  detailed: true # false records the loss alone, and measures no held-out loss

# Your own data, each entry under a name of your choice. For example:
#   publaynet: {format: coco, path: /datasets/publaynet, domain: document, origin: real}
#   cgl: {format: cgl, path: /datasets/cgl, origin: real}
# Your own files may be pptx, psd, coco, yolo, voc, label-studio or jsonl. docs/data.md lists the other formats.
sources: {}

licences: {} # each source's terms, for the model cards and the report: {publaynet: CDLA-Permissive-1.0}

# Procedural layouts. Remove an entry once a source of yours takes its place; `synthetic: {}` means none.
synthetic:
  posters: {kind: posters, count: 6000, seed: 1} # on a picture: BCEF and BCEC
  products: {kind: products, count: 2000, seed: 2} # around a product on a blank canvas: BFEC
  adverts: {kind: adverts, count: 3000, seed: 4} # at ad sizes, with roles and up to 16 elements: BCEF, BCEC and BFEC
  documents: {kind: documents, count: 4000, seed: 3} # BFEF

canvases: # for your own sources' pictures
  long_side: 512 # pixels; a larger picture is scaled down
  inpainting: telea # erases a finished poster's elements; or a LaMa file: {path: lama.onnx, sha256: ...}
  decoys: 1 # copies of each erased region that are erased elsewhere, so that scars do not give the layout away
  # For a canvas without a map of its own. A model's name or folder; or an ISNet file: {path: isnet.onnx, sha256: ...}
  saliency: {dinov2: facebook/dinov2-small, revision: ed25f3a31f01632728cabb09d1542f84ab7b0056}

limits:
  elements: {poster: 16, document: 25} # by domain; a fuller layout is left out
  rejected_share: 0.1 # a source with more unusable records than this stops the run
  class_gap: 0.25 # so does one in which a class's share of the boxes differs more between training and test data

split: # by a hash of the layout
  test: 0.1 # of each source that has no held-out file of its own
  calibration: 0.03 # for choosing settings, so that the test set never is used for that
  siblings: true # keeps together posters with the same picture at any size, or the same product picture and copy
  most_siblings: 100 # different posters that pictures may join, and fewer in small data: a stock picture joins none

start_from: # see docs/taste.md
  models: null # or starter; or a folder of models, such as another workspace's data/models. Their sizes overrule those below
  known_sources: [] # that they have learned already. A model with no other source is taken as it is, without training

generator:
  pretrained: null # or an image-text-to-text model: {model: NAME, revision: main, picture_size: 336, processor: {}}
  backbone: # without one, a LLaVA is built from this configuration
    width: 96
    layers: 4
    heads: 3
    feed_forward: 192
    vision_width: 48
    vision_layers: 1
    picture_size: 64
    patch_size: 16
  # true shows both models the picture as it is, and the evaluator all of the copy. false dims the picture and lights its
  # subjects, which suits a small model. auto is true for a pretrained backbone.
  true_colours: auto
  lora_rank: 0 # 0 trains every weight; more trains only a LoRA and the layout tokens
  bins: 128 # positions along each side; a coordinate is one token
  copy_tokens: 1 # tokens of each text in the prompt, beside its length
  roles: true # tells the model each element's role, and the canvas's faces and clear zones
  open_share: 0.25 # of BFEF and BCEF examples in which the model also chooses the elements
  task_weights: {BFEF: 0.36, BCEF: 0.25, BCEC: 0.27, BFEC: 0.12}
  train:
    steps: 850
    batch_size: 32
    optimizer: muon # or adamw
    learning_rate: 0.005
    decay: linear # or cosine; to 0, after a warm-up of 2% of the steps
    weight_decay: 0.05

sample: # candidates for labelling
  train_briefs: 600 # for each task
  test_briefs: 150
  per_brief: 2
  open_share: 0.2 # of BFEF and BCEF briefs
  diffusion_share: 0.3 # of the briefs that the diffusion model can take; the generator answers the others
  temperatures: [0.5, 0.8, 1.0, 1.3] # each of the generator's candidates draws one

processor:
  marks: [] # the rubric's measurements, drawn in red in the evaluator's picture: any of intersections, subjects, guides

rubric:
  overlap: 0.01 # boxes may overlap this deep in one direction
  occlusion: 0.35 # mean saliency under a box
  misalignment: 0.025
  group_gap: 0.05 # boxes this close above one another must line up
  blank_band: 0.45
  scatter: 0.1 # median gap from a box to its nearest neighbour
  largest_area: 0.3333
  smallest_area: 0.0026 # a box is too small if it is under this area and this height
  smallest_height: 0.04
  # Add, reword or drop faults; see docs/labels.md. For example:
  #   faults: {crowded_top: {wording: A box begins in the top tenth, rule: {measure: top, below: 0.1}}, disorder: null}
  faults: {}
  learn: true # from each domain's training data: its classes' roles, which of them nest or overlap, and wider tolerances
  # Overrule what is learned; see docs/classes.md. For example:
  #   domains: {poster: {roles: {legal: small_print}, nests: {badge: [price]}, tolerances: {blank_band: 0.6}}}
  domains: {}

workflow:
  batch_size: 500
  audit_share: 0.1 # the least allowed
  audit_minimum: 50 # items, since a small audit passes bad batches
  accuracy: 0.98 # a batch below this is returned
  full_audit_after: 2 # returns, after which every item is audited
  revisions: 4 # rounds, after which a batch is given up

rule_labellers: # they apply the rubric, and stand in for people
  annotator_error: 0.05
  inspector_miss: 0.1 # of the annotator's errors
  auditor_error: 0.0
  admit: false # true also uses the batches that fail every audit, with each label weighted by its agreement

people: # who label in Label Studio, as `layoutloop labels sync` asks them to; see docs/annotation.md
  annotators: [] # their accounts' e-mail addresses
  inspectors: []
  auditors: []
  separate_roles: true # false lets one person have several roles on an item; their labels then say so
  via: server # or files, for a team that can only import and export by hand
  items: {train: 2000, test: 500} # to ask about in all; raise it for a further round
  pairs: {train: 0, test: 0} # likewise: two layouts of one brief, of which people pick the better
  posters: true # asks about the finished posters of `generate` where a brief has copy; false shows raw samples as boxes
  open_batches: 2 # at a time, for each of train and test
  unsure_share: 0.5 # of a training batch is what the evaluator, if there is one, is least sure of
  pool: 4 # it picks from this many times the batch's size

gate:
  # What the evaluator learns from: any of rules, human (Label Studio, and imports by people) and imported (every import).
  # `fallback` is human and imported once their labels are enough, and rules until then.
  label_sources: [fallback]
  minimum: 20 # training labels of each verdict, in each task that is labelled
  test_share: 0.2 # of the imported labels, held out by brief and group

# Models that write the evaluator's reasoning; with null it comes from templates. Each is an OpenAI-compatible endpoint,
# and is sent your layouts, their copy and their pictures. For example:
#   vision: {url: "https://api.openai.com/v1", model: gpt-4o, key_variable: OPENAI_API_KEY, max_tokens: 300}
#   text: {url: "http://127.0.0.1:11434/v1", model: deepseek-r1, key_variable: null, max_tokens: 4000}
teachers:
  vision: null
  text: null

judges: {} # to measure beside the evaluator, each under a name: an endpoint as above, with sees_pictures

calls: # to teachers and judges; only a change to `attempts` reruns a stage
  concurrency: 8
  per_minute: 300
  token_budget: 2000000 # for all runs in the workspace together
  timeout: 300 # seconds
  retries: 10 # after a time-out or a passing error, with pauses that double up to 8 seconds
  attempts: 3 # at a usable reply, before its label is set aside

evaluator:
  # Beside the vision-language model: geometry (boosted trees) and drawing (a probe on `encoder`). The paper has none.
  branches: [geometry]
  encoder: {dinov2: facebook/dinov2-small, revision: ed25f3a31f01632728cabb09d1542f84ab7b0056}
  patience: 3 # checks of the held-out loss without a gain, after which the training stops; 0 never stops it
  calibration_share: 0.1 # of the training briefs, which the vision-language model is checked and calibrated on instead
  vlm_minimum: 20 # of each verdict in that share. With fewer it gets no weight beside the branches, and is not trained
  lora_rank: 0
  train:
    steps: 300
    batch_size: 32
    optimizer: muon
    learning_rate: 0.002
    decay: linear
    weight_decay: 0.05

align:
  beta: 0.5
  margin: dynamic # DMPO's, from the gap between a pair's scores; or a number, of which 0 is plain DPO
  temperature: 1.0
  briefs_per_round: 400 # sampled from the model as it is by then
  samples_per_brief: 4 # of which the best and the worst are a pair
  passes: 2 # a round trains on this many pairs for each of its briefs, so steps x batch_size / passes briefs are asked in all
  fault_cost: 1.5 # is taken off the reward (0 to 1) for each kind of fault under the rubric, and for a broken relation
  tie: 0.1 # scores this close to each other, or to 1, count alike
  least_area: 0.5 # a winner's area differs from its brief's usual one by at most this factor, either way
  expert_iteration: true # searches for a winner where no sample is surely good, and imitates the winners; see docs/models.md
  lora_rank: 16
  lora_alpha: 32
  task_weights: {BFEF: 0.3, BCEF: 0.27, BCEC: 0.27, BFEC: 0.16}
  train:
    steps: 50
    batch_size: 32 # pairs
    optimizer: adamw
    learning_rate: 0.0007
    decay: linear
    weight_decay: 0.0

diffusion: # pre-training
  sources: [] # to train on; [] is all, but for a domain that is only synthetic and has no pictures, if there are others
  network:
    depth: 3
    heads: 2
    attention_width: 64
    layout_width: 64
    image_width: 48
    feed_forward: 128
    pair_width: 48 # of the messages between boxes
    encoder_depth: 1
    encoder_feed_forward: 96
    picture_height: 32
    picture_width: 32
    patch_size: 8
    # Ours, each described in docs/models.md. With [] it is the paper's network.
    additions: [messages, saliency_samples, fourier_features, given_values, block_sums, class_term, velocity, faint_colour,
      aspect_ratio, element_count, element_traits]
  target: v_prediction # whose squared error is the loss; or epsilon, as in the paper
  low_noise_bias: 2.0 # 1 draws timesteps evenly; more favours low noise
  task_weights: {unconditional: 2, c_to_sp: 1, cs_to_p: 1, completion: 2, mixed: 2} # mixed: any locks at once
  train:
    steps: 1100
    batch_size: 96
    optimizer: muon
    learning_rate: 0.005
    decay: linear
    weight_decay: 0.02

diffusion_lora: # fine-tuning: relations, and the auxiliary losses
  rank: 4
  scale: 3.0 # of the low-rank update
  task_weights: {unconditional: 2, c_to_sp: 1, cs_to_p: 1, completion: 1, relation: 1}
  relation_shares: [0.1, 0.3, 1.0] # of a layout's relations that an example is given; each draws one
  loss_weights: {relation: 0.2, content: 0.07, layout: 0.0, shortfall: 2.0} # 0 switches a loss off
  low_noise_share: 0.3 # of the timesteps, at which those losses count
  size_margin: 0.1 # areas whose log ratio is within this are the same
  size_temperature: 0.6
  mask_sharpness: 2.0 # of a box's soft edge, for each pixel of the network's picture
  train:
    steps: 200
    batch_size: 96
    optimizer: muon
    learning_rate: 0.003
    decay: linear
    weight_decay: 0.0

align_diffusion: # its tasks are those of diffusion_lora, and its other keys as under align
  method: dmpo # sets each brief's best sample against its worst; ranked trains on the best alone; null aligns nothing
  beta: 250
  content_weight: 1.5 # of the loss that keeps boxes off the subject, in dmpo
  briefs_per_round: 240
  samples_per_brief: 4
  passes: 5
  fault_cost: 1.5
  tie: 0.1
  least_area: 0.5
  expert_iteration: true
  train:
    steps: 100
    batch_size: 32 # pairs
    optimizer: muon
    learning_rate: 0.001
    decay: linear
    weight_decay: 0.0

distil_diffusion: # teaches the aligned model to sample in a few steps, for `--model diffusion-distilled`
  timesteps: [] # of those steps, from 999 down to 0. [] is off; [640, 240, 85, 20] turns it on
  briefs: 1500 # that the aligned model answers, for the new one to learn from
  task_weights: {unconditional: 2, c_to_sp: 2, cs_to_p: 2, completion: 1, mixed: 1, relation: 2}
  relation_shares: [0.1, 0.3, 1.0]
  loss_weights: {critic: 1.0, teacher: 0.5, faults: 0.5}
  train:
    steps: 100
    batch_size: 48
    optimizer: muon
    learning_rate: 0.0005
    decay: linear
    weight_decay: 0.0

diffusion_sampler: # a distilled model has its own steps, and so ignores the first four
  steps: 16
  order: 2 # 1 is DDIM; 2 is DPM-Solver++, which also uses the step before
  low_noise_bias: 2.5 # 1 spaces the steps evenly
  eta: 1.0 # 0 is deterministic DDIM
  temperature: 1.0 # scales the noise
  steering: 1.0 # nudges each step's estimate towards the relations and out of overlap; 0 leaves it to the network
  refinement_noise: 0.01 # how far off refinement takes a layout's boxes to be
  compile: false # on a GPU, into CUDA graphs: slow to start, so for long runs only

fid: # the network whose features layout FID compares
  width: 64
  layers: 2
  train:
    steps: 150
    batch_size: 64
    optimizer: muon
    learning_rate: 0.005
    decay: linear
    weight_decay: 0.01

evaluate_diffusion:
  sources: [] # whose held-out canvases to use; [] is all
  split: test # or calibration, while choosing settings
  canvases: 100
  protocol: ralf # or layoutdit

evaluate: # the generator
  briefs: 150 # test briefs for each task
  calibration_briefs: 50 # for each task, to find the unaligned generator's best temperature
  temperatures: [0.0, 0.3, 0.5, 0.7, 1.0]

experiments: # `layoutloop experiment`; no stage reads it
  seeds: [0, 1, 2]
  evaluator_steps: 300 # for each variant, in place of evaluator.train.steps
  align_steps: 50
  best_of: 4
  diffusion_steps: 1100
  fine_tuning_steps: 200

design: # `layoutloop generate` and `refine`; no training reads it
  candidates: 8 # samples for each brief, which are fitted, filtered and judged
  steps: 8 # of the diffusion model, where fitting makes up for the rest; null for diffusion_sampler.steps
  temperature: 0.7 # of the generator; for the diffusion model, a factor on diffusion_sampler.temperature
  grid: true # lets the photograph have a frame, and the grid step in where no sample is good
  costs: # of a candidate's flaws, where the reward's whole range is 1; see docs/posters.md
    on_the_subject: 4.0
    uneven_ground: 2.0
    small_headline: 1.6
    weak_hierarchy: 1.0
    scattered_copy: 0.25
    tight_margin: 0.4
    small_product: 2.0
    cropped_subject: 6.0
    small_subject: 1.0
    soft_picture: 0.6
    panel: 0.3
    empty_room: 1.0
    left_out: 0.2
    unusual_look: 0.3
    off_grid: 0.9
  team_weight: 10 # of an evaluator that learned from your own labels, which then overrule the costs; null for never
  # Families or font files, in place of each look's own. A word takes the first that has it, or its script's usual font.
  fonts: []

serve: # `layoutloop serve`; no stage reads it
  picks: false # true journals each pick among the page's options as pairs, which the next run learns from
