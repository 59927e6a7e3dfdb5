# How is an English word said? Letters in, phonemes out, by an encoder and an attending decoder.
#   seqkit train recipes/pronounce.yaml
#   seqkit predict recipes/pronounce.yaml --text thoroughness
task: translation
data:
  train: ../data/phonemes.csv.gz
  target: phonemes
