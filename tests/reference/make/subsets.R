# dredge, model averaging and importance, against MuMIn.
source("make/common.R")
source("make/plain_glm.R")
for (name in c("quine", "birthwt", "Insurance", "UScrime", "cabbages")) packaged(name, "MASS")
for (name in c("mtcars", "airquality")) packaged(name, "datasets")
invisible(packaged("Cement", "MuMIn"))

beside("subsets/cement", "new.csv", data.frame(X1 = c(2, 7, 15), X2 = c(30, 48, 60), X3 = c(18, 12, 6), X4 = c(48, 30, 16)))
a <- analyse("subsets/cement", "
title: Heat of setting cement
data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
predict: new.csv
")
finish(a, AVERAGED, ranking(a), averaging(a), coefficients(a, "X1 + X2"))
whole <- MuMIn::dredge(lm(y ~ X1 + X2 + X3 + X4, a$data, na.action = na.fail))
stopifnot(all.equal(whole$AICc, a$ranking$AICc))

beside("subsets/birthwt_marginality", "new.csv", data.frame(lwt = c(95, 130, 190), smoke = c(1, 0, 1), race = c(2, 1, 3), ht = c(0, 0, 1)))
a <- analyse("subsets/birthwt_marginality", "
data:
  path: ../../../../datasets/birthwt.csv
family: binomial
dredge:
  formula: low ~ lwt * smoke + smoke * factor(race) + ht
average: {delta: 4}
predict: new.csv
")
finish(a, paste(AVERAGED, ON_EITHER_SCALE), ranking(a), averaging(a))

a <- analyse("subsets/cabbages_three_way", "
data: ../../../../datasets/cabbages.csv
response: VitC
dredge:
  formula: ~ Cult * Date * HeadWt
")
finish(a, paste(AVERAGED, "The three-way term needs all three two-way terms."), ranking(a), averaging(a))

a <- analyse("subsets/crime_limits", "
data: ../../../../datasets/UScrime.csv
dredge:
  formula: log(y) ~ M + Ed + Po1 + U2 + GDP + Ineq + log(Prob) + NW
  fixed: [Po1]
  min_terms: 3
  max_terms: 5
rank: {criterion: BIC}
average: {delta: 6}
")
finish(a, paste(AVERAGED, "Po1 counts towards both limits. loglik holds the Jacobian of log(y)."), ranking(a), averaging(a))

a <- analyse("subsets/mtcars_exclusions", "
data: ../../../../datasets/mtcars.csv
dredge:
  formula: mpg ~ wt + disp + hp + drat + qsec + am + carb
  never_together: [[am, qsec], [hp, wt]]
  max_correlation: 0.73
average: {cum_weight: 0.95}
")
finish(a, paste(AVERAGED, "The candidate that takes the cumulative weight past 0.95 may be kept (listed first) or left out."),
       ranking(a), averaging(a))

beside("subsets/insurance_offset", "new.csv", data.frame(District = c(1, 4, 2), Group = c("<1l", ">2l", "1.5-2l"), Age = c("<25", ">35", "30-35"), Holders = c(100, 250, 1000)))
a <- analyse("subsets/insurance_offset", '
data:
  path: ../../../../datasets/Insurance.csv
  factors:
    Group: ["<1l", "1-1.5l", "1.5-2l", ">2l"]
    Age: ["<25", "25-29", "30-35", ">35"]
dredge:
  formula: Claims ~ factor(District) + Group + Age + offset(log(Holders))
  family: poisson
predict: new.csv
')
finish(a, paste(AVERAGED, ON_EITHER_SCALE, "The offset is in every subset, and in no name."), ranking(a), averaging(a), fit(a, "1"))

a <- analyse("subsets/quine_negbin", "
data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth * Age + Sex * Age + Lrn
  family: negbin
average: {delta: 7}
")
finish(a, paste(AVERAGED, "MASS::glm.nb estimates theta afresh for every subset."), ranking(a), averaging(a), fit(a, c("1", "Eth", a$ranking$model[1])))
whole <- MuMIn::dredge(MASS::glm.nb(Days ~ Eth * Age + Sex * Age + Lrn, a$data, na.action = na.fail))
stopifnot(all.equal(whole$AICc, a$ranking$AICc))

a <- analyse("subsets/ozone_gamma", "
data: ../../../../datasets/airquality.csv
dredge:
  formula: Ozone ~ Solar.R + Wind * Temp + Month + Day
  family: gamma
  link: log
average: {delta: 5}
")
finish(a, paste(AVERAGED, "Every subset uses the 111 complete rows. loglik is at the maximum-likelihood shape, so it is a little above MuMIn's own."),
       ranking(a), averaging(a))

a <- analyse("subsets/quine_quasi", "
data: ../../../../datasets/quine.csv
dredge:
  formula: Days ~ Eth + Sex * Age + Lrn
  family: quasipoisson
")
finish(a, paste(AVERAGED, "QAICc with c_hat from the global model; each candidate's standard errors use its own dispersion."), ranking(a), averaging(a))
whole <- MuMIn::dredge(glm(Days ~ Eth + Sex * Age + Lrn, poisson, a$data, na.action = na.fail), rank = MuMIn::QAICc, chat = a$ranking$c_hat[1])
stopifnot(all.equal(as.vector(whole$delta), a$ranking$delta))

a <- analyse("subsets/birthwt_given_c_hat", "
data: ../../../../datasets/birthwt.csv
dredge:
  formula: ftv ~ age + lwt + smoke + ht
  family: poisson
  max_terms: 2
rank: {criterion: QAICc, c_hat: 1.4}
")
finish(a, "MuMIn 1.48 dredge(rank = QAICc, chat = 1.4), which counts c_hat as a parameter.", ranking(a), averaging(a)[[2]])
whole <- MuMIn::dredge(glm(ftv ~ age + lwt + smoke + ht, poisson, a$data, na.action = na.fail), rank = MuMIn::QAICc, chat = 1.4, m.lim = c(0, 2))
stopifnot(all.equal(as.vector(whole$delta), a$ranking$delta))

a <- analyse("subsets/beside_named", "
data: ../../../../datasets/mtcars.csv
response: mpg
models:
  curved: ~ wt + I(wt^2) + qsec
  logged: log(mpg) ~ wt
  gamma: {formula: ~ wt, family: gamma, link: log}
dredge:
  formula: ~ wt * qsec + drat
")
stopifnot(a$ranking$model[1] == "curved")
finish(a, paste(AVERAGED, "Named and dredged candidates rank together; `logged` and `gamma` take weight but are not averaged."), ranking(a), averaging(a))
