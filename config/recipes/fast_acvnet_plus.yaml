# `fast_acvnet_plus` at full size on its paper's loss, for a GPU. Add --data to train on a data set.
variant: fast_acvnet_plus
crops: [[256, 512, 192]]
batch: 8
steps: 200000
losses: {smooth_l1: 1.0}
