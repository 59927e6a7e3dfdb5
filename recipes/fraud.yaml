# Is this card payment a fraud? Classification of a rare event, from the rows before it.
#   seqkit train recipes/fraud.yaml
#   seqkit predict recipes/fraud.yaml data/payments.csv.gz -o answers.csv
task: classification
data:
  train: ../data/payments.csv.gz  # generated: a row per payment; the last days are the test
  id: card
  time: time                      # the wait since the card's previous payment becomes an input
  target: fraud                   # 1 in 0.3% of the rows, so accuracy says little
  window: 12                      # each payment is an example, with the 11 before it on that card
