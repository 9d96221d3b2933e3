# Overdispersed counts: the negative binomial beats the Poisson, whatever the predictors.
title: Days absent from school
description: >-
  Days that each of 146 children in Walgett, New South Wales, was absent in one school year.
  Background is Aboriginal (A) or not (N), age runs from primary school (F0) to the third form (F3),
  and learners are average (AL) or slow (SL).
  Data of S. Quine, in Aitkin (1978), by way of the R package MASS.

data: data/quine.csv
response: Days
family: negbin

models:
  null: ~ 1
  age: ~ Age
  age_by_sex: ~ Age * Sex
  additive: ~ Eth + Sex + Age + Lrn
  full:                            # a grid: one candidate for each family
    formula: ~ Eth + Age * Sex + Lrn
    family: [poisson, negbin]

report:
  labels:
    Days: Days absent
    Eth: Ethnic background
    Lrn: Learner status
