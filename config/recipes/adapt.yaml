# `acvnet adapt`: half of each batch is the user's pairs, model-labelled, and half is generated.
variant: fast
start: shipped
crops: [[160, 416, 128]]
batch: 4
minutes: 10
learning_rate: 0.0005
weight_decay: 0.0
decay: 0.8
fixed_norms: true
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.5, photometric: 2.0, smoothness: 0.05}
