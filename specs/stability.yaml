title: Is the ranking of school absences stable?
description: >
  Days absent for 146 children in rural New South Wales. Several candidates fit about equally well,
  so they are refitted to show which conclusions hold, and how many children a new study would need.
data: data/quine.csv
response: Days
family: negbin
models:
  null: ~ 1
  ethnicity: ~ Eth
  age: ~ Eth + Age
  learning: ~ Eth + Age + Lrn
  full: ~ Eth + Age + Lrn + Sex
validate:
  subsamples: 1000
  cross_validation: {folds: loo}
  bootstrap: 500
  power: {model: learning, n: [50, 100, 200, 400], simulations: 200}
