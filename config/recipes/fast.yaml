# The shipped `fast` weights: generated scenes only.
variant: fast
crops: [[192, 352, 96], [128, 448, 192], [256, 288, 96]]
batch: 4
steps: 40000
decay: 0.7
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.5}
compile: true
