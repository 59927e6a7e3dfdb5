# How many more shifts will this machine last? Regression of remaining life, from sensors.
#   seqkit train recipes/life.yaml
#   seqkit predict recipes/life.yaml data/machines.csv.gz -o answers.csv
task: regression
data:
  train: ../data/machines.csv.gz  # generated: a row per shift, until each machine fails
  id: machine                     # whole machines are held out for the scores
  time: shift
  target: remaining(100)          # the rows left to the machine's last; capped, as early wear does not show
  window: 30                      # each shift is an example: the 30 that end there
