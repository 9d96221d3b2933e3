data: ../../../../datasets/Prestige.csv
response: prestige
models:
  simple: ~ education + log(income)
  typed: ~ education + log(income) + type
  curved: ~ poly(education, 2) + scale(income) + type + women
means:
  type: {vary: [type], contrasts: pairwise}
  schooling: {at: {education: [8, 12, 16]}}
predict: new.csv
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
