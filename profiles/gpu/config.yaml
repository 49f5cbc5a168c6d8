# One workstation with one GPU. torch uses the GPU wherever it sees one; training jobs take turns on it.
cores: all
resources: [gpu=1]
set-resources:
  train_detector: {gpu: 1}
  train_restorer: {gpu: 1}
  adapt: {gpu: 1}
set-threads: {train_detector: 4, train_restorer: 4}
retries: 1
rerun-incomplete: true
