data: ../../../../datasets/cabbages.csv
response: VitC
dredge:
  formula: ~ Cult * Date * HeadWt
