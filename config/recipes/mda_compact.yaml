# The shipped `mda` weights: a quarter of the paper's width, on generated scenes only.
variant: mda
network: {width: 8, blocks: [1, 2, 1, 1]}
crops: [[64, 192, 64], [96, 160, 32], [64, 256, 128], [64, 192, 64], [64, 288, 192]]
batch: 3
steps: 6000
decay: 0.7
losses: {smooth_l1: 1.0}
then:
  - network: {intervals: 16}
    steps: 2200
    learning_rate: 0.002
    decay: 1.0
    losses: {smooth_l1: 0.2, log_error: 2.0}
    seed: 1
