# For a small corpus, when quality matters more than time: a larger model, more epochs and dropout.
bpe:
  dropout: 0.0
model:
  encoder_layers: 4
  decoder_layers: 3
  width: 256
train:
  epochs: 24
  batch_tokens: 2000
  weight_decay: 0.05
  dropout: 0.3
  join_pairs: 0.1
  reverse_pairs: 0.4
  validate_every: 200
average:
  last: 3
decode:
  beam: 5
