# `pasm` at full size, without labels, for a GPU. --data may be folders of left and right images.
variant: pasm
crops: [[256, 512, 192]]
batch: 8
steps: 100000
losses: {photometric: 1.0, smoothness: 0.02, parallax_attention: 1.0}
