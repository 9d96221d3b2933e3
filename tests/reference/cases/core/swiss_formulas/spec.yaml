data: ../../../../datasets/swiss.csv
models:
  everything: Fertility ~ .
  all_but_one: Fertility ~ . - Examination
  pairs: Fertility ~ (Agriculture + Education + Catholic)^2
  fewer_pairs: Fertility ~ (Agriculture + Education + Catholic)^2 - Agriculture:Catholic
  curved: Fertility ~ poly(Catholic, 3) + scale(Education) + log2(Infant.Mortality)
  straight: Fertility ~ Education + Catholic
  summed: Fertility ~ I(Education + Examination) + sqrt(Agriculture) + abs(Catholic - 50)
tests: [[all_but_one, everything], [fewer_pairs, pairs], [straight, curved]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
