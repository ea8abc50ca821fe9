# The shipped `acvnet` weights: three eighths of the paper's width, on generated scenes only.
variant: acvnet
network: {width: 12, blocks: [1, 2, 1, 1]}
crops: [[64, 192, 64]]
batch: 3
steps: 4000
decay: 0.7
losses: {smooth_l1: 1.0}
