# Which syllable of an English word is stressed? Classification from spelling; `make demo` trains this.
#   seqkit train recipes/stress.yaml
#   seqkit predict recipes/stress.yaml --text photography
task: classification
data:
  train: ../data/stress.csv  # a row per word; paths are relative to this file
  target: stress             # 1 for the first syllable, and so on; the other column is the input
  tokens: characters         # a step per letter
train:                       # a few large, bold steps keep the demo short
  epochs: 5
  batch_size: 128
  learning_rate: 0.01
