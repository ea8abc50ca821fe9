# ACVNet at a quarter of its width, which learns in minutes on one core.
variant: acvnet
network: {width: 8, blocks: [1, 2, 1, 1]}
crops: [[64, 192, 64]]
batch: 2
steps: 1500
losses: {smooth_l1: 1.0}
