# Will this customer leave? Classification of an event log, with the labels in a second file.
#   seqkit train recipes/churn.yaml
#   seqkit predict recipes/churn.yaml data/events.csv.gz -o answers.csv
task: classification
data:
  train:
    inputs: ../data/events.csv.gz  # generated: a row per event
    target: ../data/churned.csv    # a row per customer
  id: customer                     # matches the two files; with no `window`, each customer is one example
  time: time                       # orders the events, and gives the wait between them
  target: churned
