# Write on in the manner of the King James Bible. Text generation from running text.
#   seqkit train recipes/gospels.yaml
#   seqkit predict recipes/gospels.yaml --prompt "And he said" --length 300 --temperature 0.7
task: text-generation
data:
  train: ../data/gospels.txt  # any plain text; its end is held out for the scores
  tokens: characters          # or `words`
