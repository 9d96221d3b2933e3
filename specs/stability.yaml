title: Is the ranking of school absences stable?
description: >
  Days absent for 146 children in rural New South Wales. Several candidates fit about equally well,
  so they are refitted to show which conclusions hold, and how many children a new study would need.
  Background is Aboriginal (A) or not (N), age runs from primary school (F0) to the third form (F3),
  and learners are average (AL) or slow (SL).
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
report:
  labels: {Days: Days absent, Eth: Ethnic background, Lrn: Learner status}
