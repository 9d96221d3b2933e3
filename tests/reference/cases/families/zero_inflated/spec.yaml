data: ../../../../datasets/bioChemists.csv
response: art
family: poisson
models:
  poisson: ~ fem + kid5 + ment
  zip_constant:
    formula: ~ fem + kid5 + ment
    zero_inflation: ~ 1
  zip:
    formula: ~ fem + kid5 + ment
    zero_inflation: ~ ment
  negbin:
    formula: ~ fem + kid5 + ment
    family: negbin
  zinb:
    formula: ~ fem + kid5 + ment
    family: negbin
    zero_inflation: ~ ment
tests: [[poisson, zip_constant], [zip_constant, zip], [zip, zinb]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
