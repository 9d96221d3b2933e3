# A meta-analysis: each row is one trial's estimate, with a standard error that is taken as known.
title: Trials of the BCG vaccine
description: >-
  The log risk ratio of tuberculosis in 13 trials: below zero, the vaccine protects.
  Data of Colditz et al. (1994), by way of the R package metadat.

data:
  path: data/dat.bcg.csv
  rename: {latitude: ablat}
  derive:
    log_ratio: log((tpos / (tpos + tneg)) / (cpos / (cpos + cneg)))
    se: sqrt(1 / tpos - 1 / (tpos + tneg) + 1 / cpos - 1 / (cpos + cneg))
response: log_ratio

models:
  common: {formula: ~ 1, dispersion: ~ 0 + offset(log(se))}
  varying: {formula: ~ 1 + (1 | trial), dispersion: ~ 0 + offset(log(se))}
  latitude: {formula: ~ latitude + (1 | trial), dispersion: ~ 0 + offset(log(se))}

report:
  labels:
    log_ratio: Log risk ratio
    latitude: Latitude (degrees)
