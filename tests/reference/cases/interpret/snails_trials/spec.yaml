data: ../../../../datasets/snails.csv
response: cbind(Deaths, N - Deaths)
family: binomial
models:
  additive: ~ Species + Exposure + Rel.Hum + Temp
  crossed: ~ Species * Temp + Exposure + I(Exposure^2) + Rel.Hum
means:
  species: {vary: [Species], at: {Exposure: [4]}, contrasts: pairwise}
  warmth: {vary: [Species], at: {Temp: [10, 20]}}
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
