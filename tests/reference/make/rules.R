# One small case for each rule of glmflow that the other scripts leave out. Each goes to the group that has what it needs.
source("make/common.R")
source("make/plain_glm.R")
source("make/rule_tables.R")
for (name in c("mtcars", "trees", "warpbreaks", "InsectSprays", "airquality", "swiss")) packaged(name, "datasets")
for (name in c("ships", "cabbages")) packaged(name, "MASS")
invisible(list(packaged("Cement", "MuMIn"), packaged("bioChemists", "pscl")))

# ---- core -----------------------------------------------------------------------------------------

a <- analyse("core/selection_table", '
data:
  path: ../../../../datasets/mtcars.csv
  rename: {weight: wt}
  derive:
    gearbox: ifelse(am == 1, "manual", "automatic")
response: mpg
models:
  null: ~ 1
  mass: ~ weight
  power: ~ weight + hp
  gears: ~ weight + hp * gearbox
  pace: ~ weight + hp * qsec
  curved: ~ weight + poly(hp, 2)
  cylinders: ~ hp + factor(cyl)
')
finish(a, "lm and MuMIn::model.sel. The variable weight is backticked as a column of selection, and plain as a term of coefficients.",
       ranking(a), selection(a), coefficients(a, "power"))

a <- analyse_as("core/grid_names", "
data: ../../../../datasets/trees.csv
response: Volume
models:
  errors:
    formula: ~ Girth + Height
    family: [gaussian, gamma, inverse_gaussian]
    link: [identity, log]
  shape:
    link: [sqrt, log]
    family: gamma
    formula: [~ Girth, ~ log(Girth) + log(Height)]
  height:
    formula: ~ Height
    family: [gaussian, gamma]
")
finish(a, "glm. A name holds only the values that are listed, in the order in which the spec gives their keys.",
       ranking(a), coefficients(a, c("errors[gamma, log]", "shape[sqrt, ~log(Girth) + log(Height)]")))

a <- analyse_as("core/link_not_inherited", "
data: ../../../../datasets/trees.csv
response: Volume
family: gamma
link: log
models:
  defaults: ~ Girth
  own_link: {formula: ~ Girth, link: sqrt}
  normal: {formula: ~ Girth, family: gaussian}
  gamma_again: {formula: ~ Girth, family: gamma}
  own_both: {formula: ~ Girth, family: gaussian, link: sqrt}
")
stopifnot(sapply(a$models, `[[`, "link") == c("log", "sqrt", "identity", "inverse", "sqrt"))
finish(a, "glm. A candidate that sets family, even to the spec's own, has that family's default link.", ranking(a))

a <- analyse("core/extends", "
data: ../../../../datasets/swiss.csv
response: Fertility
models:
  null: ~ 1
  farming: ~ Agriculture
  school: ~ Education
  school_farming: ~ Education + Agriculture
  faith: ~ Education + Catholic
  faith_exam: ~ Education + Catholic + Examination
  bent: ~ poly(Education, 2) + Catholic
  bent_exam: ~ poly(Education, 2) + Catholic + Examination
  logged: log(Fertility) ~ Education + Catholic + Examination
  log_link: {formula: ~ Education + Catholic + Examination, link: log}
")
finish(a, "lm and glm. extends is the best of the better candidates nested in this one, however their terms are spelt. Another left side or link is not nested.",
       ranking(a), extends(a))

a <- analyse("core/confidence", "
data: ../../../../datasets/warpbreaks.csv
confidence: 0.85
response: breaks
models:
  normal: ~ wool + tension
  gamma: {formula: ~ wool + tension, family: gamma, link: log}
  poisson: {formula: ~ wool + tension, family: poisson}
  negbin: {formula: ~ wool + tension, family: negbin}
")
finish(a, "lm, glm and MASS::glm.nb. 85% Wald limits: t for gaussian and gamma, z for poisson and negbin.", ranking(a), wald(a))

a <- analyse_as("core/filter_bang_space", "
data:
  path: ../../../../datasets/airquality.csv
  filter: ! is.na(Ozone)
response: Temp
models:
  null: ~ 1
  wind: ~ Wind
")
stopifnot(nrow(a$data) == 116)
finish(a, "lm on the 116 rows that have Ozone. Read as a YAML tag, the ! would leave the other 37.", ranking(a), coefficients(a, "wind"))

set.seed(41)
d <- data.frame(Burnt = sample(c(TRUE, FALSE), 45, TRUE, c(0.35, 0.65)), cover = round(runif(45), 2))
d$stems <- rpois(45, exp(1 + d$cover + d$Burnt)); d$Burnt[c(7, 30)] <- NA
beside("core/filter_bang_name", "plots.csv", d)
a <- analyse_as("core/filter_bang_name", "
data:
  filter: !Burnt
  path: plots.csv
family: poisson
models:
  null: stems ~ 1
  cover: stems ~ cover
")
finish(a, "glm on the rows where Burnt is FALSE. The two where it is missing are dropped.", ranking(a), coefficients(a, "cover"))

set.seed(42)
d <- data.frame(depth = round(runif(30, 1, 40), 1))
d$oxygen <- round(11 - 0.15 * d$depth + rnorm(30), 2); d$depth[c(3, 19)] <- -999; d$oxygen[11] <- -999
beside("core/na_by_value", "casts.csv", d)
text <- '
data:
  path: casts.csv
  na: ["-999.00"]
models:
  null: oxygen ~ 1
  depth: oxygen ~ depth
'
a <- analyse_as("core/na_by_value", text, sub("-999.00", "-999", text))
stopifnot(nrow(a$data) == 27)
finish(a, "lm on 27 rows. The file writes its three missing cells as -999.", ranking(a), coefficients(a, "depth"))

a <- analyse("core/zeros_own_sets", "
data: ../../../../datasets/InsectSprays.csv
models:
  plain: count ~ spray
  rooted: sqrt(count) ~ spray
  plus_one: log(count + 1) ~ spray
  tiny: log(count + 1e-8) ~ spray
  rooted_null: sqrt(count) ~ 1
  plus_half: log(count + 0.5) ~ spray
")
apart <- c("rooted", "rooted_null", "tiny")
for (name in apart) a$models[[name]]$loglik <- as.numeric(logLik(a$models[[name]]$fit))
a <- rerank(a, c(1, 2, 1, 3, 2, 1))
a$ranking[a$ranking$model %in% apart, c("loglik", "AIC", "AICc", "BIC")] <- NA
finish(a, "lm. count has zeros and its least positive value is 1, so sqrt(count) and log(count + 1e-8) are each a response of their own,
  whose loglik is not compared. 0.5 is not under half of 1, so log(count + 0.5) ranks beside count.", ranking(a), coefficients(a, c("rooted", "tiny")))

set.seed(43)
d <- data.frame(cover = round(runif(40), 2), visits = sample(1:4, 40, TRUE), trust = round(runif(40, 0.3, 1), 2))
d$birds <- rpois(40, exp(1.2 + 0.5 * d$cover))
beside("core/weights_own_sets", "counts.csv", d)
a <- analyse("core/weights_own_sets", "
data: counts.csv
response: birds
family: poisson
models:
  null: ~ 1
  visits_null: {formula: ~ 1, weights: visits}
  cover: ~ cover
  trust_cover: {formula: ~ cover, weights: trust}
  visits_cover: {formula: ~ cover, weights: visits}
")
a <- rerank(a, c(1, 2, 1, 3, 2))
stopifnot(all.equal(a$models$trust_cover$loglik, sum(d$trust * dpois(d$birds, fitted(a$models$trust_cover$fit), log = TRUE))))
finish(a, "glm. Weights multiply each row's log density, and n stays 40. Candidates with different weights are neither ranked nor tested together.",
       ranking(a), neighbours(a), coefficients(a, c("trust_cover", "visits_cover")))

a <- analyse("core/offset_nesting", "
data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
response: incidents
family: poisson
models:
  count: ~ type
  rate: ~ type + offset(log(service))
  free: ~ type + log(service)
  unlogged: ~ type + service
  count_year: ~ type + factor(year)
  rate_year: ~ type + factor(year) + offset(log(service))
")
stopifnot(which(nesting(a)["rate", ]) == c(3, 6))
finish(a, "glm. rate is nested in free, which holds log(service) as a term, but not in count_year or unlogged; nor is count nested in rate_year.",
       ranking(a), neighbours(a), extends(a))

set.seed(44)
d <- data.frame(genotype = sample(c("AA", "Aa", "aa"), 36, TRUE))
d$height <- round(20 + c(AA = 3, Aa = 2, aa = 0)[d$genotype] + rnorm(36), 1)
beside("core/genotypes", "peas.csv", d)
a <- analyse("core/genotypes", '
data:
  path: peas.csv
  factors: {genotype: [aa, Aa, AA]}
response: height
models:
  null: ~ 1
  dominant: ~ I(genotype != "aa")
  genotype: ~ genotype
')
finish(a, "lm. Levels that differ only in case are distinct once factors declares them.", ranking(a), coefficients(a, "genotype"))

a <- analyse("core/given_c_hat", "
data: ../../../../datasets/warpbreaks.csv
response: breaks
family: poisson
models:
  null: ~ 1
  tension: ~ tension
  main: ~ wool + tension
  crossed: ~ wool * tension
rank: {criterion: QAICc, c_hat: 2.5}
tests: [[null, tension], [tension, main], [main, crossed]]
")
stopifnot(all.equal(unname(sapply(a$models[a$ranking$model], function(m) MuMIn::QAICc(m$fit, chat = 2.5))), a$ranking$QAICc))
finish(a, "MuMIn::QAICc(chat = 2.5), summary(dispersion = 2.5) and anova(dispersion = 2.5) on glm.", ranking(a), scaled_tests(a), wald(a, c("main", "crossed")))

set.seed(45)
d <- data.frame(depth = c(10, 20, 10, 20, round(runif(56, 1, 39))), ph = round(runif(60, 4, 9) * 2) / 2, area = round(rlnorm(60, 2, 0.6), 1))
d$mass <- round(5 + 0.1 * d$depth + 0.5 * d$ph + log(d$area) + rnorm(60), 2); d$area[c(9, 33)] <- NA; d$ph[21] <- NA
beside("core/expressions", "ponds.csv", d)
a <- analyse("core/expressions", '
data:
  path: ponds.csv
  derive:
    water: case_when(ph < 6 ~ "acid", ph < 7.5 ~ "neutral", TRUE ~ "other")
    band: cut(depth, c(0, 10, 20, 40))
    zone: cut(depth, breaks = c(0, 20, 40), labels = c("inshore", "offshore"), right = FALSE)
    whole_ph: round(ph)
    size: round(log(area), 1)
    deep: as.numeric(depth > 20)
    area_z: (area - mean(area, na.rm = TRUE)) / sd(area, na.rm = TRUE)
response: mass
models:
  cases: ~ water
  cuts: ~ band
  labelled: ~ zone
  rounded: ~ whole_ph + size
  numeric: ~ deep
  standard: ~ area_z
')
finish(a, "lm, with dplyr::case_when. Some depths lie on a break, and round takes a half to the even number. area_z is scaled on all
  58 areas, though 57 rows are fitted.", ranking(a), coefficients(a))

a <- analyse("core/factor_of_two", "
data: ../../../../datasets/warpbreaks.csv
response: breaks
models:
  main: ~ wool + tension
  cells: ~ factor(wool:tension)
")
finish(a, "lm. Inside factor(), a:b is one factor with a level for each combination, written A:L.", ranking(a), neighbours(a), coefficients(a, "cells"))

a <- analyse("core/reversed_pair", "
data: ../../../../datasets/trees.csv
response: Volume
models:
  null: ~ 1
  height: ~ Height
  both: ~ Height + Girth
tests: [[both, null]]
")
a$spec$tests <- lapply(a$spec$tests, rev)
finish(a, "lm and anova. The pair is written larger first, and is not one of neighbours; the smaller model is still `reduced`.",
       ranking(a), lacking(tests(a), list(list(reduced = "both", full = "null"))))

# ---- subsets --------------------------------------------------------------------------------------

a <- analyse("subsets/cement_selection", "
data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
")
finish(a, "MuMIn 1.48 dredge: the table that it prints.", selection(a))

a <- analyse("subsets/nested_drop", "
data: ../../../../datasets/Cement.csv
dredge:
  formula: y ~ X1 + X2 + X3 + X4
average: {nested: drop}
")
whole <- MuMIn::dredge(lm(y ~ X1 + X2 + X3 + X4, a$data, na.action = na.fail))
stopifnot(MuMIn::nested(whole) == !is.na(extended(a)))
finish(a, paste(AVERAGED, "Candidates that MuMIn::nested marks keep their weight in the ranking, and are left out of averaged and importance."),
       ranking(a), extends(a), averaging_over(a, names(which(is.na(extended(a))))))

a <- analyse("subsets/square_needs_linear", "
data: ../../../../datasets/mtcars.csv
dredge:
  formula: mpg ~ wt + I(wt^2) + drat + I(qsec^2)
")
bare <- names(Filter(function(m) "I(wt^2)" %in% labels(terms(m$fit)) && !"wt" %in% labels(terms(m$fit)), a$models))
a <- without(a, bare)
whole <- MuMIn::dredge(lm(mpg ~ wt + I(wt^2) + drat + I(qsec^2), a$data, na.action = na.fail), subset = dc(wt, `I(wt^2)`))
stopifnot(all.equal(whole$AICc, a$ranking$AICc))
finish(a, "MuMIn 1.48 dredge(subset = dc(wt, I(wt^2))). I(qsec^2) is free, as the global formula lacks qsec.", no_models(ranking(a), bare))

a <- analyse("subsets/repeats_named", "
data: ../../../../datasets/mtcars.csv
response: mpg
models:
  null: ~ 1
  favourite: ~ qsec + wt
dredge:
  formula: ~ wt + qsec + am
")
repeats <- c("1", "qsec + wt")
a <- without(a, repeats)
finish(a, paste(AVERAGED, "Two of the eight subsets repeat a named model, so each counts once, under its name."), no_models(ranking(a), repeats), averaging(a))

a <- analyse("subsets/other_coding", "
data: ../../../../datasets/cabbages.csv
response: VitC
models:
  mass: ~ HeadWt
  cultivar: ~ Cult
  dated: ~ Cult + HeadWt + Date
  crossed: ~ Cult * HeadWt
  cell_means: ~ 0 + Cult + HeadWt
")
stopifnot(a$ranking$model[1] != "cell_means", a$ranking$weight[a$ranking$model == "cell_means"] > 0.1)
finish(a, paste(AVERAGED, "cell_means keeps its weight but is not averaged: its Cultc52 is a mean, where the others' is a difference."), ranking(a),
       lacking(modifyList(averaging_over(a, setdiff(names(a$models), "cell_means"))[[1]], list(count = NULL)),
               lapply(c("full", "conditional"), function(kind) list(kind = kind, term = "Cultc39"))))

# ---- families -------------------------------------------------------------------------------------

source("make/candidates.R")

grid_case("families/zero_link", "
data: ../../../../datasets/bioChemists.csv
response: art
family: poisson
models:
  logit: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment)}
  probit: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment), zero_link: probit}
  cloglog: {formula: ~ fem + kid5, zero_inflation: ~ log1p(ment), zero_link: cloglog}
  hurdle:
    formula: ~ fem + kid5
    hurdle: ~ log1p(ment)
    zero_link: [probit, cloglog]
", paste("The written-out likelihood on pscl::bioChemists, confirmed by pscl::zeroinfl, and for the hurdles by pscl::hurdle's count part and glm",
         "on the zeros. The link is of the probability of a zero, which for cloglog is more than a change of sign"), fit_zero_link)

set.seed(46)
d <- data.frame(depth = round(runif(300, -1, 1), 2), bait = sample(c("bread", "worm"), 300, TRUE))
d$catch <- with(d, rbinom(300, 1, ifelse(bait == "worm", 0.8, 0.6)) * rnbinom(300, 4, mu = exp(1.7 + 0.6 * depth)))
beside("families/zero_grid", "data.csv", d)
grid_case("families/zero_grid", "
data: data.csv
response: catch
models:
  errors:
    formula: ~ depth
    family: [poisson, nbinom1, negbin]
    zero_inflation: [none, ~ 1, ~ bait]
", "Simulated; glmmTMB, confirmed by the written-out likelihood and by glm, MASS::glm.nb or pscl::zeroinfl. The tests are of neighbours",
  pairs = list(c("errors[negbin, none]", "errors[negbin, ~1]"), c("errors[poisson, ~1]", "errors[nbinom1, ~1]"),
               c("errors[negbin, ~1]", "errors[negbin, ~bait]")), boundary = 1:2)

# ---- mixed ----------------------------------------------------------------------------------------

set.seed(47)
d <- data.frame(tank = rep(paste0("T", 1:8), c(6, 9, 7, 10, 8, 5, 9, 7)), length = round(rnorm(61), 2))
d$diet <- ifelse(d$tank %in% c("T1", "T4", "T6", "T7"), "rich", "plain")
d$growth <- round(with(d, 2 + 1.5 * (diet == "rich") + 0.3 * length + rnorm(8)[factor(tank)] + rnorm(61)), 2)
beside("mixed/satterthwaite", "tanks.csv", d)
likelihood_case("mixed/satterthwaite", "
data: tanks.csv
response: growth
models:
  length:
    formula: ~ length + (1 | tank)
    reml: true
  diet:
    formula: ~ diet + length + (1 | tank)
    reml: true
", "Simulated; lmerTest on the REML fits, and the ranking by ML. diet varies only between the 8 tanks, so it has about 6 df, and length about 53",
  more = satterthwaite)
