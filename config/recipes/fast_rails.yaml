# The stage of the shipped `fast` weights that adds sight along rows, which needs wide crops.
variant: fast
start: shipped
network: {rows: 16}
crops: [[256, 448, 128], [192, 640, 160], [256, 416, 64]]
batch: 4
minutes: 125
learning_rate: 0.002
decay: 0.85
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.6}
compile: true
seed: 3
