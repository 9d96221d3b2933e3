data: ../../../../datasets/cake.csv
response: angle
models:
  normal: ~ recipe + scale(temp) + (1 | recipe:replicate)
  logged: log(angle) ~ recipe + scale(temp) + (1 | recipe:replicate)
  gamma:
    formula: ~ recipe + scale(temp) + (1 | recipe:replicate)
    family: gamma
    link: log
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
