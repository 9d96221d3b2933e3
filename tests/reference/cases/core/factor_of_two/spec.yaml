data: ../../../../datasets/warpbreaks.csv
response: breaks
models:
  main: ~ wool + tension
  cells: ~ factor(wool:tension)
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
