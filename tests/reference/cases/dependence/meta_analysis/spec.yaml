data:
  path: ../../../../datasets/dat.bcg.csv
  derive:
    log_ratio: log((tpos / (tpos + tneg)) / (cpos / (cpos + cneg)))
    se: sqrt(1 / tpos - 1 / (tpos + tneg) + 1 / cpos - 1 / (cpos + cneg))
    latitude: (ablat - 33) / 10
response: log_ratio
inference: asymptotic
models:
  common:
    formula: ~ 1
    dispersion: ~ 0 + offset(log(se))
  random:
    formula: ~ 1 + (1 | trial)
    dispersion: ~ 0 + offset(log(se))
  latitude:
    formula: ~ latitude + (1 | trial)
    dispersion: ~ 0 + offset(log(se))
tests: [[common, random]]
validate: false
