data: ../../../../datasets/birthwt.csv
family: binomial
dredge:
  formula: low ~ age + lwt + factor(race) + smoke + ht + ui + ftv + ptl + age:lwt + age:smoke + smoke:ui + factor(race):smoke + lwt:smoke + lwt:ftv
  search: stepwise
  direction: backward
rank: {criterion: AIC}
validate: false
