# The shipped `pasm` weights: half the paper's width, on generated scenes without their labels.
variant: pasm
network: {width: 32, blocks: 2}
crops: [[64, 192, 32], [64, 256, 64]]
batch: 4
steps: 7000
decay: 0.7
losses: {photometric: 1.0, smoothness: 0.02, parallax_attention: 1.0}
then:
  - network: {window: 2}
    crops: [[96, 256, 32], [64, 384, 64]]
    steps: 700
    learning_rate: 0.001
    decay: 1.0
    seed: 1
