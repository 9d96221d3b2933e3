# What a model says: marginal means, every pair compared, and an interaction read level by level.
title: Days absent, by age and background
description: >-
  Days that each of 146 children in Walgett, New South Wales, was absent in one school year.
  Background is Aboriginal (A) or not (N), and forms run from primary school (F0) to the third (F3).
  Data of S. Quine, in Aitkin (1978), by way of the R package MASS.

data: data/quine.csv
response: Days
family: negbin

models:
  additive: ~ Eth + Age + Sex
  crossed: ~ Eth * Age + Sex

means:
  age: {vary: [Age], contrasts: pairwise}
  background: {vary: [Eth], within: [Age], contrasts: pairwise}

report:
  detail: all
  labels:
    Days: Days absent
    Eth: Background
    Age: Form
