# Each stage depends on the parameters that it reads and on a hash of the code that it imports, so a
# change reruns only the stages that it affects. A file that Git tracks goes under metrics or plots:
# under outs it would disable the stage's run cache.
stages:
  check:
    desc: Validate params.yaml, keep the corpus out of Git, and hash each stage's code.
    cmd: python -m stages.check
    always_changed: true
    outs: [data/generated/code, data/generated/corpus.sha256]

  download:
    desc: Fetch and verify the corpus, and read it as train, dev and test.
    cmd: python -m stages.download
    deps:
      - ${corpus.path}
      - data/generated/corpus.sha256 # Of the files that a manifest lists.
      - data/generated/code/download
    params:
      - corpus.path
      - corpus.src
      - corpus.tgt
      - corpus.src_column
      - corpus.tgt_column
      - corpus.encoding
      - corpus.check_language
      - corpus.check_alignment
      - corpus.check_copies
      - corpus.seed
    outs: [data/generated/download]

  clean:
    desc: Drop bad training pairs, and take the subset.
    cmd: python -m stages.clean
    deps:
      - data/generated/download
      - data/generated/code/clean
    params: [corpus, clean]
    outs: [data/generated/clean]
    metrics:
      - metrics/clean.json: {cache: false}

  tokenize:
    desc: Normalize the text, replace protected spans with marks, and split it into words.
    cmd: python -m stages.tokenize
    deps:
      - data/generated/clean
      - data/generated/code/tokenize
    params: [corpus.src, corpus.tgt]
    outs: [data/generated/tokenize]

  survey:
    desc: Learn the merges once, measure every candidate size, and advise one.
    cmd: python -m stages.survey
    deps:
      - data/generated/tokenize
      - data/generated/code/survey
    params: [survey, bpe.joint]
    outs: [data/generated/survey]
    plots:
      - metrics/survey.csv: {cache: false, x: vocab, y: F95}

  bpe:
    desc: Truncate the merges to the chosen size, and encode train and dev.
    cmd: python -m stages.bpe
    deps:
      - ${train.init_from}
      - data/generated/clean
      - data/generated/survey
      - data/generated/tokenize
      - data/generated/code/bpe
    params: [bpe.vocab, bpe.src_vocab, train.init_from]
    outs: [data/generated/bpe]
    metrics:
      - metrics/bpe.json: {cache: false}

  imbalance:
    desc: Measure how evenly the target classes occur.
    cmd: python -m stages.imbalance
    deps:
      - data/generated/bpe
      - data/generated/tokenize
      - data/generated/code/imbalance
    plots:
      - metrics/rank_frequency.png: {cache: false}
    metrics:
      - metrics/imbalance.json: {cache: false}

  train:
    desc: Train the Transformer.
    # The variable tells torchrun that what follows is a whole command, as it is for srun.
    cmd: env PET_NO_PYTHON=1 ${train.launcher} python -m stages.train
    deps:
      - ${train.init_from}
      - data/generated/bpe
      - data/generated/code/train
    params: [bpe.dropout, model, train]
    outs: [data/generated/train]
    plots:
      - metrics/curves.csv: {cache: false, x: step, y: dev_bits_per_byte}
    metrics:
      - metrics/train.json: {cache: false}

  average:
    desc: Average the last checkpoints, fit the length penalty, and save a self-contained model.
    cmd: python -m stages.average
    deps:
      - data/generated/bpe
      - data/generated/clean
      - data/generated/train
      - data/generated/code/average
    params: [train.device, average]
    outs: [data/model]
    metrics:
      - metrics/average.json: {cache: false}

  decode:
    desc: Translate dev and every test set.
    cmd: python -m stages.decode
    deps:
      - data/generated/clean
      - data/model
      - data/generated/code/decode
    params: [train.device, decode]
    outs: [data/generated/decode]

  bleu:
    desc: Score the translations against the untouched references.
    cmd: python -m stages.bleu
    deps:
      - data/generated/clean
      - data/generated/decode
      - data/generated/code/bleu
    params: [corpus.tgt]
    metrics:
      - metrics/bleu.json: {cache: false}

  report:
    desc: Measure class bias, and put the whole run on one page.
    cmd: python -m stages.report
    deps:
      - data/generated/bpe
      - data/generated/clean
      - data/generated/decode
      - data/generated/survey
      - data/generated/tokenize
      - data/generated/train
      - metrics/average.json
      - metrics/bleu.json
      - metrics/clean.json
      - metrics/curves.csv
      - metrics/imbalance.json
      - metrics/train.json
      - data/generated/code/report
    params: [corpus.path, corpus.src, corpus.tgt]
    outs: [data/report]
    plots:
      - metrics/bias.csv: {cache: false, x: rank, y: recall}
      - metrics/curves.png: {cache: false}
    metrics:
      - metrics/bias.json: {cache: false}

plots:
  - Imbalance against length:
      template: scatter
      x: mu
      y: {metrics/survey.csv: D}
  - Class bias:
      x: rank
      y: {metrics/bias.csv: [precision, recall]}
  - Loss:
      x: step
      y: {metrics/curves.csv: [train_loss, dev_loss]}
  - Learning rate:
      x: step
      y: {metrics/curves.csv: learning_rate}
