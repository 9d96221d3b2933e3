data:
  path: ../../../../datasets/carnivora.csv
  tree: tree.nwk
  derive:
    gestation: log(GL)
    mass: log(FW)
inference: asymptotic
models:
  brownian:
    formula: gestation ~ mass
    correlation: phylo(Species, kind = "brownian")
  pagel:
    formula: gestation ~ mass
    correlation: phylo(Species)
  ou:
    formula: gestation ~ mass
    correlation: phylo(Species, kind = "ou")
validate: false
