data: ../../../../datasets/bioChemists.csv
response: art
family: negbin
models:
  negbin: ~ fem + kid5 + ment
  hurdle_poisson:
    formula: ~ fem + kid5 + ment
    family: poisson
    hurdle: ~ kid5 + mar + ment
  hurdle_constant:
    formula: ~ fem + kid5 + ment
    hurdle: ~ 1
  hurdle_negbin:
    formula: ~ fem + kid5 + ment
    hurdle: ~ kid5 + mar + ment
tests: [[hurdle_constant, hurdle_negbin], [hurdle_poisson, hurdle_negbin]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
