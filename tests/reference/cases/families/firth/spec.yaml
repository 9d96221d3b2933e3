data: ../../../../datasets/sex2.csv
response: case
family: binomial
models:
  without_dia: ~ age + oc + vic + vicl + vis
  ml: ~ age + oc + vic + vicl + vis + dia
  firth:
    formula: ~ age + oc + vic + vicl + vis + dia
    method: firth
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
