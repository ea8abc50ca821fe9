# The MDA network at a quarter of its width, which learns in minutes on one core.
variant: mda
network: {width: 8, blocks: [1, 2, 1, 1], intervals: 8}
crops: [[64, 192, 64]]
batch: 4
steps: 1500
losses: {smooth_l1: 1.0}
