data:
  path: ../../../../datasets/Ovary.csv
  derive:
    wave: sin(2 * pi * Time)
    turn: cos(2 * pi * Time)
  factors: [Mare]
models:
  mares: {formula: follicles ~ wave + turn + (1 | Mare), dispersion: ~ Mare}
validate: false
