# A small model that trains in a few minutes, to measure the effect of a change.
bpe:
  dropout: 0.0
model:
  encoder_layers: 2
  decoder_layers: 1
  width: 128
  feed_forward: 256
  heads: 4
train:
  max_steps: 800
  batch_tokens: 1500
  dropout: 0.0
  join_pairs: 0.0
  reverse_pairs: 0.0
  validate_every: 200
