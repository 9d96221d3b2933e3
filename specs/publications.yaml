# Counts with many zeros: do they need a zero part, or only a wider distribution?
title: Articles by doctoral students
description: >-
  Articles that each of 915 students of biochemistry published in the last three years of their doctorate.
  Data of Long (1990), by way of the R package pscl.

data: data/bioChemists.csv
response: art

models:
  counts:                          # a grid: one candidate for each combination
    formula: ~ fem + kid5 + ment
    family: [poisson, nbinom1, negbin]
    zero_inflation: [none, ~ ment]
  hurdle:
    formula: ~ fem + kid5 + ment
    family: negbin
    hurdle: ~ ment

report:
  labels:
    art: Articles
    fem: Gender
    kid5: Children under six
    ment: Mentor's articles
