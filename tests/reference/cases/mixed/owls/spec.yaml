data: ../../../../datasets/Owls.csv
response: SiblingNegotiation
family: negbin
models:
  poisson:
    formula: ~ FoodTreatment + SexParent + offset(log(BroodSize)) + (1 | Nest)
    family: poisson
  negbin: ~ FoodTreatment + SexParent + offset(log(BroodSize)) + (1 | Nest)
  nbinom1:
    formula: ~ FoodTreatment + SexParent + offset(log(BroodSize)) + (1 | Nest)
    family: nbinom1
  zip:
    formula: ~ FoodTreatment + SexParent + offset(log(BroodSize)) + (1 | Nest)
    family: poisson
    zero_inflation: ~ 1
  zinb:
    formula: ~ FoodTreatment + SexParent + offset(log(BroodSize)) + (1 | Nest)
    zero_inflation: ~ FoodTreatment
reml: false
inference: asymptotic
quadrature: 1
expectation: typical
sample_size: rows
