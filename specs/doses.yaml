# Dose and response: the LD50 and LD90 of each sex, their ratio, and whether the lines are parallel.
title: Tobacco budworm moths and a pyrethroid
description: >-
  Batches of 20 moths of each sex were dosed with trans-cypermethrin, and those dead or knocked down
  were counted after three days. Data of Collett (1991).

data: data/budworm.csv
response: cbind(dead, treated - dead)
family: binomial

models:
  pooled: ~ log2(dose)
  parallel: ~ sex + log2(dose)
  separate: ~ sex * log2(dose)

anova: 2
means:
  lethal: {vary: [sex], solve: {for: dose, equals: [0.5, 0.9]}, contrasts: pairwise}

report:
  plots:
    mortality: {x: dose, colour: sex, points: raw, title: Mortality of each sex at each dose}
  labels:
    dead: death
    "cbind(dead, treated - dead)": mortality
    dose: Dose (µg)
    sex: Sex
