data:
  path: ../../../../datasets/Orthodont.csv
  derive:
    visit: (age - 8) / 2
response: distance
rank: {likelihood: reml}
inference: asymptotic
sample_size: rows
models:
  independent: ~ visit * Sex
  intercepts: ~ visit * Sex + (1 | Subject)
  slopes: ~ visit * Sex + (visit | Subject)
  series:
    formula: ~ visit * Sex
    correlation: ar1(visit | Subject)
  by_sex:
    formula: ~ visit * Sex + (1 | Subject)
    dispersion: ~ Sex
validate: false
