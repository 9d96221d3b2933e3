data: ../../../../datasets/warpbreaks.csv
response: breaks
family: poisson
models:
  null: ~ 1
  tension: ~ tension
  main: ~ wool + tension
  crossed: ~ wool * tension
rank: {criterion: QAICc, c_hat: 2.5}
tests: [[null, tension], [tension, main], [main, crossed]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
