"""The training loop, with its sampler, optimizers, checkpoints and distributed set-up."""
