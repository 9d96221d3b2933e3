data: ../../../../datasets/bioChemists.csv
response: art
family: poisson
models:
  logit: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment)}
  probit: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment), zero_link: probit}
  cloglog: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment), zero_link: cloglog}
  hurdle:
    formula: ~ fem + kid5
    hurdle: ~ log1p(ment)
    zero_link: [probit, cloglog]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
