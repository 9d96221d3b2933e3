# Censored times: two distributions ranked against each other, and Cox's model in a set of its own.
title: Survival with lung cancer
description: >-
  Days from the start of a trial to death, for 137 men. Nine were still alive when last seen.
  Data of Kalbfleisch and Prentice (1980).

data: data/veteran.csv
response: Surv(time, status)

models:
  score: {formula: ~ karno, family: [weibull, lognormal, cox]}
  cell: {formula: ~ karno + celltype, family: [weibull, lognormal, cox]}

means:
  cells: {vary: [celltype], contrasts: control, control: squamous}

report:
  labels:
    time: Survival (days)
    karno: Karnofsky score
    celltype: Cell type
