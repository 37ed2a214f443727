# What `init` writes for a key that an older params.yaml lacks, where the template's value would change a result.
evaluator: {branches: [], patience: 0}
design: {team_weight: null}
