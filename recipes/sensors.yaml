# When did this pump misbehave? Anomaly detection, learned without labels.
#   seqkit train recipes/sensors.yaml
#   seqkit predict recipes/sensors.yaml data/sensors.csv -o alarms.csv
task: anomaly-detection
data:
  train: ../data/sensors.csv  # generated: hourly flow and temperature; the last days are the test
  target: fault               # optional: known anomalies only score the alarms
