# Successes out of trials, with more scatter than a binomial allows: quasibinomial candidates rank by QAICc.
title: Rotifers falling out of suspension
description: >-
  How many Keratella cochlearis fell out of suspension in fluids of 20 densities.
  Data in Collett (1991), by way of the R package MASS.

data:
  path: data/rotifer.csv
  rename: {fallen: kc.y, total: kc.tot}
  derive:
    density_c: 100 * (density - mean(density))

response: cbind(fallen, total - fallen)
family: quasibinomial

models:
  null: ~ 1
  linear:
    formula: ~ density_c
    link: [logit, probit, cloglog]
  curved: ~ density_c + I(density_c^2)

report:
  labels:
    fallen: falling out
    density_c: Density (hundredths from the mean)
