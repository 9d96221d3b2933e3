data:
  path: ../../../../datasets/wine.csv
  factors: {rating: [1, 2, 3, 4, 5]}
response: rating
family: ordinal
models:
  null: ~ 1
  temp: ~ temp
  additive: ~ temp + contact
  interaction: ~ temp * contact
  probit:
    formula: ~ temp + contact
    link: probit
  cloglog:
    formula: ~ temp + contact
    link: cloglog
tests: [[null, temp], [temp, additive], [additive, interaction]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
