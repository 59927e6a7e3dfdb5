# Spoken digits to text, by CTC. The table names each clip, relative to itself.
#   seqkit train recipes/speech.yaml
#   seqkit predict recipes/speech.yaml data/speech/000.ogg
task: transcription
data:
  train: ../data/speech.csv
  target: text
