data: ../../../../datasets/Penicillin.csv
response: diameter
models:
  sample: ~ 1 + (1 | sample)
  crossed: ~ 1 + (1 | plate) + (1 | sample)
  fixed_sample: ~ sample + (1 | plate)
tests: [[sample, crossed]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
