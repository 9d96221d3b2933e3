# A time series: is the lake falling, or do wet and dry years just come in runs?
title: The level of Lake Huron
description: >-
  The lake's mean level in each year from 1875 to 1972. Data of Brockwell & Davis (1991), by way of R.

data:
  path: data/LakeHuron.csv
  time: year
response: level

models:
  steady: {formula: ~ 1, correlation: ar1(year)}
  trend:
    formula: ~ year
    correlation: [none, ar1(year)]

report:
  labels:
    level: Level (ft)
