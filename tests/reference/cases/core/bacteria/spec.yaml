title: Bacteria in children with otitis media
data:
  path: ../../../../datasets/bacteria.csv
  derive: {late: week > 2}
  factors: {trt: [placebo, drug, drug+]}
family: binomial
models:
  null: y ~ 1
  trt: y ~ trt
  week: y ~ trt + week
  step: y ~ trt + I(week > 2)
  crossed: y ~ trt * late
  each_week: y ~ trt + factor(week)
  probit: {formula: y ~ ap + week, link: probit}
tests: [[null, trt], [trt, week], [step, crossed], [week, each_week], [step, each_week]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
