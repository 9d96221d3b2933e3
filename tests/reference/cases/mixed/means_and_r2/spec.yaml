data: ../../../../datasets/Salamanders.csv
family: poisson
models:
  full: count ~ spp + mined + Wtemp + (1 | site)
means:
  mining: {vary: [mined], contrasts: pairwise}
  species: {vary: [spp]}
  warmth: {at: {Wtemp: [-1, 0, 1]}}
report: {detail: all}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
