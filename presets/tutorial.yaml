# A small Transformer, as in tutorials, with Adam and the schedule of Vaswani et al. (2017).
bpe:
  vocab: 9000
  dropout: 0.0
model:
  encoder_layers: 4
  decoder_layers: 4
  width: 128
  feed_forward: 512
  heads: 4
  activation: relu
  rotary: false
train:
  epochs: 20
  batch_tokens: 2000
  optimizer: adam
  learning_rate: 0.001397542486 # 128^-0.5 * 4000^-0.5
  adam_beta2: 0.98
  weight_decay: 0.0
  schedule: inverse_sqrt
  warmup_steps: 4000
  dropout: 0.3
  label_smoothing: 0.1
  join_pairs: 0.0
  reverse_pairs: 0.0
  validate_every: 250
  patience: 10
  precision: fp32
average:
  metric: loss
decode:
  length_penalty: 0.6
