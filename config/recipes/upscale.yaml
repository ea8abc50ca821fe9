# The shipped weights of `acvnet upscale`: generated scenes only.
variant: upscale
crops: [[64, 192, 32]]
batch: 6
steps: 4000
decay: 0.7
losses: {restoration: 1.0, correspondence: 0.03}
