data: ../../../../datasets/sex2.csv
response: case
family: binomial
models:
  without_dia: ~ age + oc + vic + vicl + vis
  ml: ~ age + oc + vic + vicl + vis + dia
  firth:
    formula: ~ age + oc + vic + vicl + vis + dia
    method: firth
