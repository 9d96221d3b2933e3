data: ../../../../datasets/GasolineYield.csv
response: yield
family: beta
models:
  constant: ~ scale(temp) + scale(temp10)
  varying:
    formula: ~ scale(temp) + scale(temp10)
    dispersion: ~ scale(temp)
  probit:
    formula: ~ scale(temp) + scale(temp10)
    link: probit
  batches: ~ factor(batch) + scale(temp)
tests: [[constant, varying], [constant, batches]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
