data:
  path: ../../../../datasets/Ovary.csv
  derive:
    sine: sin(2 * pi * Time)
    cosine: cos(2 * pi * Time)
response: follicles
inference: asymptotic
models:
  mares: ~ sine + cosine + (1 | Mare)
  series:
    formula: ~ sine + cosine
    correlation: ar1(visit | Mare)
  both:
    formula: ~ sine + cosine + (1 | Mare)
    correlation: ar1(visit | Mare)
tests: [[mares, both], [series, both]]
validate: false
