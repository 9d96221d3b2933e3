data: ../../../../datasets/Blackmore.csv
response: exercise
family: tweedie
models:
  age: ~ I(age - 8)
  additive: ~ I(age - 8) + group
  interaction: ~ I(age - 8) * group
tests: [[age, additive], [additive, interaction]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
