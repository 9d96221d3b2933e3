data: ../../../../datasets/whiteside.csv
response: Gas
models:
  parallel: ~ Insul + Temp
  crossed: ~ Insul * Temp
  nested: ~ Insul / Temp
  separate: ~ Insul / Temp - 1
  common_intercept: ~ Insul:Temp
  curved: ~ 0 + Insul / (Temp + I(Temp^2))
tests: [[parallel, separate], [common_intercept, crossed], [nested, curved]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
