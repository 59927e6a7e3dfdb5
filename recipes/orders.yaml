# Which words of an order name the goods, the amount, the place and the day? Tagging of entities.
#   seqkit train recipes/orders.yaml
#   seqkit predict recipes/orders.yaml --text "Send two crates of figs to Port Malvern on Friday."
task: tagging
data:
  train: ../data/orders.conll  # generated: a word and its tag on each line
