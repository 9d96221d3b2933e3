data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
models:
  additive: breaks ~ wool + tension
  crossed: breaks ~ wool * tension
means:
  cells: {vary: [wool, tension]}
  tension: {vary: [tension], within: [wool], contrasts: pairwise}
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
