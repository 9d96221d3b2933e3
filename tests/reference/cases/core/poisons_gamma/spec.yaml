data:
  path: ../../../../datasets/poisons.csv
  factors: {poison: [1, 2, 3]}
response: time
family: gamma
models:
  poison: ~ poison
  additive: ~ poison + treat
  crossed: ~ poison * treat
  log: {formula: ~ poison + treat, link: log}
  identity: {formula: ~ poison + treat, link: identity}
  wald_poison: {formula: ~ poison, family: inverse_gaussian}
  wald: {formula: ~ poison + treat, family: inverse_gaussian}
  wald_inverse: {formula: ~ poison + treat, family: inverse_gaussian, link: inverse}
tests: [[poison, additive], [additive, crossed], [wald_poison, wald]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
