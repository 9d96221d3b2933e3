data: ../../../../datasets/swiss.csv
response: Fertility
models:
  null: ~ 1
  farming: ~ Agriculture
  school: ~ Education
  school_farming: ~ Education + Agriculture
  faith: ~ Education + Catholic
  faith_exam: ~ Education + Catholic + Examination
  bent: ~ poly(Education, 2) + Catholic
  bent_exam: ~ poly(Education, 2) + Catholic + Examination
  logged: log(Fertility) ~ Education + Catholic + Examination
  log_link: {formula: ~ Education + Catholic + Examination, link: log}
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
