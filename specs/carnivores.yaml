# Species on a tree: relatives are alike, so they are not independent evidence.
title: Gestation and body mass in carnivores
description: >-
  Data of Gittleman (1986), by way of the R package ape. The tree is only their taxonomy, with made-up
  branch lengths: a real analysis needs a dated phylogeny.

data:
  path: data/carnivora.csv
  tree: data/carnivora.nwk
  rename: {gestation: GL, mass: FW}
  id: Species
response: log(gestation)

models:
  null: {formula: ~ 1, correlation: phylo(Species)}
  mass:
    formula: ~ log(mass)
    correlation: [none, phylo(Species), 'phylo(Species, kind = "brownian")']

report:
  labels:
    gestation: Gestation (days)
    mass: Female mass (kg)
