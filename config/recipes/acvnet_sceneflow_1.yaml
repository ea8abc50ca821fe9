# The ACVNet paper's Scene Flow schedule, stage 1 of 3: the attention. Give --data.
variant: acvnet
crops: [[256, 512, 192]]
batch: 8
optimiser: adam
learning_rate: 0.001
weight_decay: 0.0
decay: 0.0
epochs: 64
halvings: [0.3125, 0.5, 0.625, 0.75, 0.875]  # after epochs 20, 32, 40, 48 and 56
only: [features, attention]
losses: {attention_l1: 1.0}
