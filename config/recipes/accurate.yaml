# The shipped `accurate` weights: generated scenes only. The first pass is the shipped `fast`.
variant: accurate
guide: shipped
crops: [[160, 320, 64], [128, 416, 128]]
batch: 3
steps: 11800
learning_rate: 0.002
decay: 0.7
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.6}
compile: true
seed: 6
