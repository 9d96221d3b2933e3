title: Newts in farm ponds
description: The data are simulated.
data: ../data/newts.csv
response: newts
family: poisson
models:
  null: ~ offset(log(visits))
  fish: ~ fish + offset(log(visits))
  both: ~ fish + plant_cover + offset(log(visits))
