# PASMnet at a quarter of its width, which learns in minutes on one core, without labels.
variant: pasm
network: {width: 16, blocks: 2}
crops: [[64, 192, 64]]
batch: 4
steps: 3000
losses: {photometric: 1.0, smoothness: 0.02, parallax_attention: 1.0}
