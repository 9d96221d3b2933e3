# Samples in space: near ones are alike, so 155 of them hold less than 155 independent ones would.
title: Zinc in the flood plain of the Meuse
description: >-
  Zinc in the topsoil at 155 places, against their distance from the river.
  Data of Burrough & McDonnell (1998), by way of the R package sp.

data:
  path: data/meuse.csv
  coordinates: [x, y]
  factors: [ffreq]
response: zinc
family: lognormal

models:
  river:
    formula: ~ sqrt(dist)
    correlation: [none, "spatial(x, y)"]
  floods:
    formula: ~ sqrt(dist) + ffreq
    correlation: spatial(x, y)

report:
  labels:
    zinc: Zinc (ppm)
    dist: Distance from the river (scaled)
    ffreq: Class of flooding
