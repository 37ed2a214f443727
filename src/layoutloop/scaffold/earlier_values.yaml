# What `init` writes for a key that an older params.yaml lacks, where the template's value would change a result.
evaluator: {branches: [], patience: 0}
generator: {true_colours: false}
design: {team_weight: null}
sample: {diffusion_share: 0.0}
align: {fault_cost: 0.0}
align_diffusion: {method: null}
rubric: {learn: false}
curves: {points: 50, detailed: false}
