# The shipped `fast` weights: generated scenes only.
variant: fast
crops: [[192, 352, 96], [128, 448, 192], [256, 288, 96]]
batch: 4
steps: 40000
decay: 0.7
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.5}
compile: true
then:
  - {recipe: fast_refine, steps: 22100, minutes: null}
  - {recipe: fast_finish, steps: 26700, minutes: null}
  - {recipe: fast_rails, steps: 14300, minutes: null, keep: 0.2, confidence_shift: 0.1, seed: 4}
