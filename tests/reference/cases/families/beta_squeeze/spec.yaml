data:
  path: ../../../../datasets/LossAversion.csv
  derive:
    percent: 100 * invest
    share: squeeze(percent, 0, 100)
response: share
family: beta
models:
  null: ~ 1
  team: ~ arrangement
  full: ~ arrangement + male + age
  cloglog:
    formula: ~ arrangement + male + age
    link: cloglog
tests: [[null, team], [team, full]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
