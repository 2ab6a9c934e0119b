# The Transformer of Gowda & May (2020). It needs a GPU and days; docs/presets.md has the details.
survey:
  recipe: paper
bpe:
  dropout: 0.0
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  feed_forward: 2048
  heads: 8
  activation: gelu
  rotary: false
train:
  max_steps: 200000
  batch_tokens: 24000 # the study used 6000 for 30K pairs and 12000 for 0.5M
  device_tokens: auto
  optimizer: adam
  learning_rate: 0.000698771243 # 2 * 512^-0.5 * 16000^-0.5
  adam_beta2: 0.998
  weight_decay: 0.0
  schedule: inverse_sqrt
  warmup_steps: 16000
  dropout: 0.1
  attention_dropout: 0.1
  label_smoothing: 0.1
  join_pairs: 0.0
  reverse_pairs: 0.0
  validate_every: 1000
  patience: 10
  keep_checkpoints: 10
  precision: fp32
average:
  last: 10
  keep_better: false
decode:
  beam: 4
  length_penalty: 0.6
