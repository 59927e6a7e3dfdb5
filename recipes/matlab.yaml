# Sine, square, triangle or sawtooth? Classification with a layer array pasted from MATLAB.
#   seqkit train recipes/matlab.yaml
#   seqkit predict recipes/matlab.yaml data/waveforms.ts -o answers.csv
task: classification
data:
  train: ../data/waveforms.ts  # generated: three channels, unequal lengths; a .ts file holds its labels
# numChannels and numClasses come from the data. Write any other variable as a number.
layers: |
  layers = [
      sequenceInputLayer(numChannels)
      bilstmLayer(120,OutputMode="last")
      fullyConnectedLayer(numClasses)
      softmaxLayer];
