# This file contains every parameter of a run. Edit a value here, set one with
# `dvc exp run -S bpe.vocab=8000`, or apply a training recipe with `goldilex preset NAME`.
# `auto` is resolved for the corpus, and metrics/train.json records the resolved values.

corpus:
  path: corpora/home-assistant.yaml # the corpus: a file, an archive, a directory or a manifest
  src: en                       # source language code
  tgt: de                       # target language code
  src_column: null              # source column of a table, by name or 1-based index; null detects it
  tgt_column: null              # target column of a table, by name or 1-based index; null detects it
  encoding: null                # text encoding, such as cp1252; null uses the byte-order mark, or UTF-8
  check_language: true          # whether to reject a source whose sides are swapped or in another language
  check_alignment: true         # whether to reject a source whose targets are shifted against its sources
  check_copies: true            # whether to reject a source in which many targets copy their sources
  size: null                    # number of cleaned pairs to sample for training; null uses all of them
  seed: 1                       # seed for the corpus.size sample, and for sampled dev and test sets

clean:
  max_ratio: 5                  # maximum ratio between the word counts of a pair's two sides
  max_words: 512                # maximum number of words on either side of a pair
  max_chars: 5000               # maximum number of characters on either side of a pair
  max_dropped: 0.5              # maximum fraction of pairs that the filters may drop, excluding duplicates

survey:
  recipe: auto                  # the model that the size is advised for: auto (the default recipe) or paper
  max_vocab: 64000              # largest vocabulary size for which BPE merges are learned
  min_count: 100                # number of training examples at which a target class counts as frequent
  min_share: 0.95               # fraction of frequent classes that the study's rule requires

bpe:
  vocab: auto                   # vocabulary size of each side; auto is the advised size, char has no merges
  src_vocab: null               # vocabulary size of the source side; auto is its advised size, null uses bpe.vocab
  joint: false                  # whether both sides share one vocabulary and one embedding matrix
  dropout: auto                 # probability of dropping each merge in training (BPE dropout)

model:
  encoder_layers: auto          # number of encoder layers
  decoder_layers: auto          # number of decoder layers
  width: auto                   # dimension of the embeddings and hidden states
  feed_forward: auto            # inner dimension of the feed-forward blocks
  heads: auto                   # number of attention heads
  activation: relu              # activation function of the feed-forward blocks: relu or gelu
  rotary: true                  # whether self-attention uses rotary positions after the first layer

train:
  epochs: auto                  # number of passes over the training set
  max_steps: auto               # number of updates, which overrides train.epochs; auto and null follow it
  batch_tokens: auto            # tokens per update, counting each pair's longer side, summed over all devices
  batch_unit: auto              # what train.batch_tokens counts: words or pieces; auto is pieces for a number
  device_tokens: auto           # tokens per micro-batch; auto fits the device's memory, null is no limit
  optimizer: muon               # adam, or muon (Muon for the layers' matrices and Adam for the rest)
  learning_rate: auto           # peak learning rate of Adam
  muon_learning_rate: auto      # peak learning rate of Muon
  adam_beta2: 0.98              # decay rate of Adam's second-moment estimate
  weight_decay: 0.1             # decoupled weight decay of the weight matrices
  schedule: trapezoid           # learning rate after warm-up: trapezoid (constant, then linear decay) or inverse_sqrt
  warmup_steps: 100             # number of updates over which the learning rate rises to its peak
  dropout: auto                 # dropout probability for the embeddings and each block's output
  attention_dropout: 0.0        # dropout probability for the attention weights
  label_smoothing: 0.1          # probability mass that is distributed over the incorrect classes
  join_pairs: auto              # fraction of updates in which pairs are concatenated two by two
  reverse_pairs: auto           # initial fraction of the run in which every other update is target-to-source
  validate_every: auto          # number of updates between validations, each of which saves a checkpoint
  patience: null                # validations without a better dev loss before early stopping; null disables it
  keep_checkpoints: 10          # number of recent checkpoints to keep, in addition to the best one
  precision: auto               # training precision: fp32, bf16, or auto (bf16 if the hardware supports it)
  device: auto                  # device for training and decoding: cpu, cuda, or auto (cuda if available)
  devices: 1                    # number of GPUs, or of CPU processes, on each machine
  nodes: 1                      # number of machines; more than 1 requires train.launcher
  launcher: ""                  # command that starts the training processes: srun, or torchrun with its options
  init_from: models/none        # model directory to fine-tune; models/none starts from random weights
  tensorboard: false            # whether to also log the training curves to data/tensorboard
  seed: 1                       # seed for the initial weights, the batch order and the dropout masks

average:
  last: 2                       # number of final checkpoints to average
  keep_better: true             # whether to save the best checkpoint instead if it is better on the dev set
  metric: score                 # what average.keep_better compares: loss, or score (both loss and BLEU plus chrF)

decode:
  beam: 4                       # beam size; 1 is greedy search
  length_penalty: auto          # exponent of the GNMT length penalty; higher favors longer output; auto is fitted on dev
  mbr_samples: 0                # number of samples for minimum Bayes risk decoding by chrF; 0 disables it
