data:
  path: ../../../../datasets/dune.csv
  join:
    - {path: ../../../../datasets/dune.env.csv, by: Site}
response: columns(Achimill:Callcusp)
family: poisson
models:
  null: ~ 1
  soil: ~ A1
validate: false
