# The third stage of the shipped `fast` weights: more weight on the confidence, and an average.
variant: fast
start: shipped
keep: 0.5
crops: [[256, 416, 128], [192, 544, 192], [256, 384, 64]]
batch: 4
minutes: 100
learning_rate: 0.002
decay: 0.9
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.75}
compile: true
seed: 2
