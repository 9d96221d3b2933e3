# Growth curves, with repeated measures. No starting values are needed.
title: Growth of loblolly pines
description: >-
  The heights of trees from 14 seed sources, at six ages. Which curve do they follow, and do the sources differ in
  their final height or in their rate of growth? Data of Kung (1986), by way of R.

data: data/Loblolly.csv
response: height

models:
  parabola: ~ age + I(age^2) + (age | Seed)
  sigmoid:
    formula:
      - ~ SSlogis(age, Asym, xmid, scal)
      - ~ SSgompertz(age, Asym, b2, b3)
    parameters: {Asym: ~ 1 + (1 | Seed)}
  own_heights:
    formula: ~ SSasymp(age, Asym, R0, lrc)
    parameters: {Asym: ~ 1 + (1 | Seed)}
  own_heights_and_rates:
    formula: ~ SSasymp(age, Asym, R0, lrc)
    parameters: {Asym: ~ 1 + (1 | Seed), lrc: ~ 1 + (1 | Seed)}

means:
  at_twenty: {at: {age: 20}}
  half_grown: {solve: {for: age, equals: 30}}

report:
  labels:
    height: Height (ft)
    age: Age (years)
    Seed: Seed source
