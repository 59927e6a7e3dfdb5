# Which letter followed the first star, 300 steps ago? An lstm remembers, and a plain rnn does not.
#   seqkit train recipes/memory.yaml
#   seqkit train recipes/memory.yaml --set "layers=rnn(64) -> dense"
task: classification
data:
  train: ../data/memory.csv.gz  # generated: random stars and letters a to h; a guess is right once in eight
  target: starred
  split: part                   # in training the answer is 1 to 300 steps back; in the other parts, always 300
  tokens: characters
layers: lstm(64) → dense        # only the state after the last letter reaches the output
train:
  epochs: 20
  learning_rate: 0.01
