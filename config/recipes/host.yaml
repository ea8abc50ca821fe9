# A host of the attention volume at a quarter of its width. `variant` may also be psmnet or cfnet,
# and `volume: attention` under `network` replaces the host's own volume.
variant: gwcnet
network: {width: 8, blocks: [1, 2, 1, 1]}
crops: [[64, 192, 64]]
batch: 3
steps: 2000
decay: 0.7
losses: {smooth_l1: 1.0}
