# The paper's KITTI fine-tuning. Run it on 2012 and 2015 together, then on one of them,
# each time with --data and the last weights as --start.
variant: acvnet
crops: [[256, 512, 192]]
batch: 8
optimiser: adam
learning_rate: 0.001
weight_decay: 0.0
decay: 0.0
epochs: 500
halvings: [0.6]  # after epoch 300
losses: {smooth_l1: 1.0}
