data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
family: quasipoisson
models:
  null: ~ 1
  wool: ~ wool
  tension: ~ tension
  additive: ~ wool + tension
  crossed: ~ wool * tension
tests: [[null, tension], [tension, additive], [additive, crossed]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
