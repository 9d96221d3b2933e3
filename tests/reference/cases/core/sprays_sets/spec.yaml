data: ../../../../datasets/InsectSprays.csv
models:
  normal: count ~ spray
  poisson: {formula: count ~ spray, family: poisson}
  logged: log(count + 1) ~ spray
  negbin: {formula: count ~ spray, family: negbin}
  flat: {formula: count ~ 1, family: poisson}
  quasi: {formula: count ~ spray, family: quasipoisson}
  cell_means: {formula: count ~ 0 + spray, family: poisson, link: identity}
tests: [[flat, poisson], [poisson, negbin], [flat, negbin]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
