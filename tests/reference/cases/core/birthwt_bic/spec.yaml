data:
  path: ../../../../datasets/birthwt.csv
  factors: {race: [3, 1, 2]}
response: low
family: binomial
rank: {criterion: BIC}
models:
  1: ~ 1
  smoke: ~ smoke
  mother: ~ scale(lwt) + race + smoke
  history: ~ scale(lwt) + race + smoke + ht + ui + I(ptl > 0)
  pairs: ~ (lwt + smoke + ui)^2
  risk_ratio: {formula: ~ smoke + ui, link: log}
tests: [[smoke, mother], [mother, history], [smoke, pairs]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
