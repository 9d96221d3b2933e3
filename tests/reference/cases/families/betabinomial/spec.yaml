data: ../../../../datasets/cane.csv
family: betabinomial
models:
  null: cbind(r, n - r) ~ 1
  block: cbind(r, n - r) ~ block
  binomial:
    formula: cbind(r, n - r) ~ block
    family: binomial
  phi_by_block:
    formula: cbind(r, n - r) ~ block
    dispersion: ~ block
tests: [[null, block], [binomial, block], [block, phi_by_block]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
