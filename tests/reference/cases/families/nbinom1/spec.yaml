data: ../../../../datasets/quine.csv
response: Days
family: nbinom1
models:
  small: ~ Eth
  linear_variance: ~ Eth + Sex + Age + Lrn
  quadratic_variance:
    formula: ~ Eth + Sex + Age + Lrn
    family: negbin
  phi_by_sex:
    formula: ~ Eth + Sex + Age + Lrn
    dispersion: ~ Sex
  theta_by_eth:
    formula: ~ Eth + Sex + Age + Lrn
    family: negbin
    dispersion: ~ Eth
tests: [[small, linear_variance], [linear_variance, phi_by_sex], [quadratic_variance, theta_by_eth]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
