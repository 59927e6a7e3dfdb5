# Is a verse from Genesis, Psalms, Ezekiel or Luke? Classification of text.
#   seqkit train recipes/verses.yaml
#   seqkit predict recipes/verses.yaml --text "O sing unto the LORD, all the earth."
task: classification
data:
  train: ../data/verses.csv  # a row per verse
  target: book               # the other column is the input
  tokens: words
