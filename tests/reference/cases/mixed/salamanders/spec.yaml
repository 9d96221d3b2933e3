data: ../../../../datasets/Salamanders.csv
response: count
family: negbin
models:
  negbin: ~ spp + mined + (1 | site)
  dispersion:
    formula: ~ spp + mined + (1 | site)
    dispersion: ~ DOY
  zip:
    formula: ~ spp + mined + (1 | site)
    family: poisson
    zero_inflation: ~ mined
  hurdle:
    formula: ~ spp + mined + (1 | site)
    family: poisson
    hurdle: ~ mined
tests: [[negbin, dispersion]]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
