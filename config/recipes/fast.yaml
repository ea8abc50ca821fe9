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
  - {recipe: fast_rails, steps: 9900, minutes: null}
  - recipe: fast_rails
    crops: [[256, 448, 128], [192, 640, 160]]
    steps: 4400
    minutes: null
    learning_rate: 0.0015
    decay: 0.95
    losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.7}
    confidence_shift: 0.4  # as dense as SGBM
    seed: 4
