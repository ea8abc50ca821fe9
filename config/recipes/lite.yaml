# The shipped `lite` weights: generated scenes only.
variant: lite
crops: [[160, 352, 96], [128, 448, 192], [192, 288, 64]]
batch: 4
steps: 25000
decay: 0.7
losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.5}
compile: true
then:
  - {recipe: lite_refine, steps: 34300, minutes: null}
  - recipe: lite_rails
    crops: [[256, 448, 128], [192, 640, 160]]
    steps: 5300
    minutes: null
    decay: 0.9
    losses: {log_error: 1.0, attention: 0.5, hypotheses: 0.5, confidence: 0.7}
    seed: 4
