# Reading printed lines, column by column. Handwriting takes the same recipe, and more examples.
#   seqkit train recipes/lines.yaml
#   seqkit predict recipes/lines.yaml data/lines   # one image, or a whole folder
task: transcription
data:
  train: ../data/lines.csv
  target: text
