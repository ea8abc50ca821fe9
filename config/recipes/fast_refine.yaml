# The second stage of the shipped `fast` weights: larger crops and ranges, at a lower rate.
variant: fast
start: shipped
crops: [[256, 416, 128], [192, 544, 192], [288, 320, 96]]
batch: 4
minutes: 95
learning_rate: 0.002
decay: 0.9
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.5}
compile: true
seed: 1
