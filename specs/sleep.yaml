# Repeated measures: does each person slow down at a rate of their own?
title: Reaction times under sleep deprivation
description: >-
  The mean reaction time of 18 people on each of 10 days of a study of short sleep.
  Data of Belenky et al. (2003), by way of the R package lme4.

data: data/sleepstudy.csv
response: Reaction

models:
  null: ~ 1 + (1 | Subject)
  one_rate: ~ Days + (1 | Subject)
  own_rates: ~ Days + (Days || Subject)
  correlated: ~ Days + (Days | Subject)

report:
  labels:
    Reaction: Reaction time (ms)
    Days: Days of short sleep
