data: ../../../../datasets/trees.csv
response: Volume
models:
  errors:
    formula: ~ Girth + Height
    family: [gaussian, gamma, inverse_gaussian]
    link: [identity, log]
  shape:
    link: [sqrt, log]
    family: gamma
    formula: [~ Girth, ~ log(Girth) + log(Height)]
  height:
    formula: ~ Height
    family: [gaussian, gamma]
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
