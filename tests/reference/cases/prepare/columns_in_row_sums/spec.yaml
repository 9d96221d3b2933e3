data:
  path: ../../../../datasets/dune.csv
  join:
    - {path: ../../../../datasets/dune.env.csv, by: Site}
  derive:
    richness: rowSums(columns(Achimill:Callcusp) > 0)
    cover: rowSums(columns(Achimill:Callcusp))
    grasses: rowMeans(columns(Poaprat:Poatriv))
models:
  rich: richness ~ cover + grasses + Management
validate: false
