data: ../../../../datasets/warpbreaks.csv
confidence: 0.85
response: breaks
models:
  normal: ~ wool + tension
  gamma: {formula: ~ wool + tension, family: gamma, link: log}
  poisson: {formula: ~ wool + tension, family: poisson}
  negbin: {formula: ~ wool + tension, family: negbin}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
