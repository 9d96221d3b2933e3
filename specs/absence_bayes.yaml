# Bayesian fits, ranked by leave-one-out prediction. Needs `pip install "glmflow[bayes]"`.
title: Days absent from school, with priors
description: >-
  Days that each of 146 children in Walgett, New South Wales, was absent in one school year.
  Age runs from primary school (F0) to the third form (F3), and learners are average (AL) or slow (SL).
  Data of S. Quine, in Aitkin (1978), by way of the R package MASS.

data: data/quine.csv
response: Days
family: negbin
method: bayes
priors:
  intercept: normal(2.5, 1)        # about 12 days, for an average child
  b: normal(0, 0.7)                # an effect rarely passes a factor of four

models:
  null: ~ 1
  age: ~ Age + Lrn

report:
  labels:
    Days: Days absent
    Lrn: Learner status
means:
  age: {vary: [Age], contrasts: pairwise}
