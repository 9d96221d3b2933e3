data:
  path: ../../../../datasets/rotifer.csv
  rename: {afloat: kc.y, total: kc.tot}
  derive: {dens: (density - 1.04) * 100}
response: cbind(afloat, total - afloat)
family: quasibinomial
rank: {criterion: QAIC}
models:
  null: ~ 1
  line: ~ dens
  probit: {formula: ~ dens, link: probit}
  quadratic: ~ poly(dens, 2)
  cubic: ~ dens + I(dens^2) + I(dens^3)
tests: [[null, line], [line, quadratic], [quadratic, cubic]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
