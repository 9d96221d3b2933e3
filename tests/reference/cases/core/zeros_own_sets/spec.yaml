data: ../../../../datasets/InsectSprays.csv
models:
  plain: count ~ spray
  rooted: sqrt(count) ~ spray
  plus_one: log(count + 1) ~ spray
  tiny: log(count + 1e-8) ~ spray
  rooted_null: sqrt(count) ~ 1
  plus_half: log(count + 0.5) ~ spray
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
