# What `init` writes for a key that an older params.yaml lacks, where the template's value would change a result.
evaluator: {branches: [], patience: 0, vlm_minimum: 0}
generator: {true_colours: false, roles: false}
design: {team_weight: null, steps: null}
sample: {diffusion_share: 0.0}
align: {fault_cost: 0.0, samples_per_brief: 2, expert_iteration: false}
diffusion:
  network:
    additions: [messages, saliency_samples, fourier_features, given_values, block_sums, class_term, velocity, faint_colour,
      aspect_ratio]
align_diffusion: {method: null}
rubric: {learn: false}
curves: {points: 50, detailed: false}
