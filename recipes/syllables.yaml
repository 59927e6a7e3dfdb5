# How many syllables has a word? Regression from spelling.
#   seqkit train recipes/syllables.yaml
#   seqkit predict recipes/syllables.yaml --text university
task: regression
data:
  train: ../data/syllables.csv  # a row per word
  target: syllables             # the other column is the input
  tokens: characters            # a step per letter
