data: ../../../../datasets/poisons.csv
response: time
family: gamma
link: log
models:
  additive: ~ factor(poison) + treat
  crossed: ~ factor(poison) * treat
means:
  treatment: {vary: [treat], contrasts: pairwise}
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
