# Named candidates from the families that lm, glm and MASS::glm.nb fit.
source("make/common.R")
source("make/plain_glm.R")
for (name in c("quine", "bacteria", "menarche", "snails", "birthwt", "ships", "whiteside", "survey", "cabbages", "rotifer")) packaged(name, "MASS")
for (name in c("trees", "warpbreaks", "InsectSprays", "cars", "swiss")) packaged(name, "datasets")
invisible(packaged("poisons", "boot"))

a <- analyse("core/quine", "
title: Days absent from school
data: ../../../../datasets/quine.csv
response: Days
family: negbin
models:
  null: ~ 1
  pois_main: {formula: ~ Eth + Sex + Age + Lrn, family: poisson}
  pois_eth: {formula: ~ Eth, family: poisson}
  main: ~ Eth + Sex + Age + Lrn
  main_sqrt: {formula: ~ Eth + Sex + Age + Lrn, link: sqrt}
  nested: ~ Sex / (Age + Eth * Lrn)
  all: ~ Eth * Sex * Age * Lrn
tests: [[null, main], [pois_main, main], [pois_eth, pois_main], [main, nested], [nested, all]]
")
finish(a, "glm and MASS::glm.nb. `all` has 32 columns, of which 4 are aliased. Standard errors and null_deviance hold theta at its estimate.",
       ranking(a), tests(a), coefficients(a, c("pois_main", "main", "main_sqrt", "nested")), fit(a))

a <- analyse("core/bacteria", "
title: Bacteria in children with otitis media
data:
  path: ../../../../datasets/bacteria.csv
  derive: {late: week > 2}
  factors: {trt: [placebo, drug, drug+]}
family: binomial
models:
  null: y ~ 1
  trt: y ~ trt
  week: y ~ trt + week
  step: y ~ trt + I(week > 2)
  crossed: y ~ trt * late
  each_week: y ~ trt + factor(week)
  probit: {formula: y ~ ap + week, link: probit}
tests: [[null, trt], [trt, week], [step, crossed], [week, each_week], [step, each_week]]
")
finish(a, "glm. The response is a factor whose second level, y, is the success. factor(week) sorts 11 after 6.",
       ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/menarche_links", "
data: ../../../../datasets/menarche.csv
response: cbind(Menarche, Total - Menarche)
family: binomial
models:
  logit: ~ Age
  probit: {formula: ~ Age, link: probit}
  cloglog: {formula: ~ Age, link: cloglog}
  cauchit: {formula: ~ Age, link: cauchit}
  log_age: {formula: ~ log(Age), link: probit}
  cubic: ~ poly(Age, 3)
tests: [[logit, cubic]]
")
finish(a, "glm. n is the 25 rows, not the girls; loglik holds the binomial coefficients. Standard errors use expected information.",
       ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/snails_proportions", "
data:
  path: ../../../../datasets/snails.csv
  derive: {died: Deaths / N}
  filter: Exposure > 1
response: died
family: binomial
weights: N
rank: {criterion: AIC}
models:
  linear: ~ Species + Exposure + Rel.Hum + Temp
  curved: ~ Species + Exposure + I(Exposure^2) + Rel.Hum + Temp
  factors: ~ Species + factor(Exposure) + factor(Rel.Hum) + factor(Temp)
  by_species: ~ Species * (Exposure + Rel.Hum + Temp)
  cloglog: {formula: ~ Species + log(Exposure) + Rel.Hum + Temp, link: cloglog}
tests: [[linear, curved], [curved, factors], [linear, by_species]]
")
finish(a, "glm with a proportion as the response and the trials as weights, ranked by AIC.",
       ranking(a), tests(a), coefficients(a, c("linear", "factors", "by_species", "cloglog")), fit(a))

a <- analyse("core/birthwt_bic", "
data:
  path: ../../../../datasets/birthwt.csv
  factors: {race: [3, 1, 2]}
response: low
family: binomial
rank: {criterion: BIC}
models:
  1: ~ 1
  smoke: ~ smoke
  mother: ~ scale(lwt) + race + smoke
  history: ~ scale(lwt) + race + smoke + ht + ui + I(ptl > 0)
  pairs: ~ (lwt + smoke + ui)^2
  risk_ratio: {formula: ~ smoke + ui, link: log}
tests: [[smoke, mother], [mother, history], [smoke, pairs]]
")
finish(a, "glm with a 0/1 response, ranked by BIC. race is a numeric column declared as a factor, with baseline 3.",
       ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/ships_offset", "
data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
response: incidents
family: poisson
models:
  rate: ~ offset(log(service))
  type: ~ type + offset(log(service))
  main: ~ type + factor(year) + factor(period) + offset(log(service))
  free_exposure: ~ type + factor(year) + factor(period) + log(service)
  no_exposure: ~ type + factor(year) + factor(period)
tests: [[rate, type], [type, main], [no_exposure, free_exposure]]
")
finish(a, "glm. The null model behind null_deviance keeps the offset.", ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/trees_scales", "
data: ../../../../datasets/trees.csv
models:
  raw: Volume ~ Girth + Height
  log_link: {formula: Volume ~ log(Girth) + log(Height), link: log}
  logged: log(Volume) ~ log(Girth) + log(Height)
  logged_girth: log(Volume) ~ log(Girth)
  logged10: log10(Volume) ~ Girth + Height
  rooted: sqrt(Volume) ~ Girth + Height
  lognormal: {formula: Volume ~ log(Girth) + Height, family: lognormal}
  gamma: {formula: Volume ~ log(Girth) + log(Height), family: gamma, link: log}
  wald: {formula: Volume ~ log(Girth) + log(Height), family: inverse_gaussian, link: log}
tests: [[logged_girth, logged]]
")
finish(a, "lm and glm, all in one set. loglik adds the Jacobian of log, log10 and sqrt; the gamma shape is MASS::gamma.shape's
  and the inverse Gaussian dispersion in loglik is deviance / n. sigma is lm's, over the residual df.",
       ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/poisons_gamma", "
data:
  path: ../../../../datasets/poisons.csv
  factors: {poison: [1, 2, 3]}
response: time
family: gamma
models:
  poison: ~ poison
  additive: ~ poison + treat
  crossed: ~ poison * treat
  log: {formula: ~ poison + treat, link: log}
  identity: {formula: ~ poison + treat, link: identity}
  wald_poison: {formula: ~ poison, family: inverse_gaussian}
  wald: {formula: ~ poison + treat, family: inverse_gaussian}
  wald_inverse: {formula: ~ poison + treat, family: inverse_gaussian, link: inverse}
tests: [[poison, additive], [additive, crossed], [wald_poison, wald]]
")
finish(a, "glm. loglik, shape and chisq are at the maximum-likelihood shape (MASS::gamma.shape); standard errors and F use Pearson's dispersion.",
       ranking(a), tests(a), coefficients(a, c("additive", "log", "identity", "wald", "wald_inverse")), fit(a))

a <- analyse("core/warpbreaks_quasi", "
data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
family: quasipoisson
models:
  null: ~ 1
  wool: ~ wool
  tension: ~ tension
  additive: ~ wool + tension
  crossed: ~ wool * tension
tests: [[null, tension], [tension, additive], [additive, crossed]]
")
finish(a, "glm; QAICc as MuMIn::QAICc, from the Poisson log-likelihood and the Pearson dispersion of `crossed`.
  Each candidate's standard errors use its own dispersion.", ranking(a), tests(a), coefficients(a), fit(a))
stopifnot(all.equal(MuMIn::QAICc(glm(breaks ~ wool * tension, poisson, a$data), chat = a$ranking$c_hat[1]),
                    a$ranking$QAICc[a$ranking$model == "crossed"]))

a <- analyse("core/rotifer_quasibinomial", "
data:
  path: ../../../../datasets/rotifer.csv
  rename: {afloat: kc.y, total: kc.tot}
  derive: {dens: (density - 1.04) * 100}
response: cbind(afloat, total - afloat)
family: quasibinomial
rank: {criterion: QAIC}
models:
  null: ~ 1
  line: ~ dens
  probit: {formula: ~ dens, link: probit}
  quadratic: ~ poly(dens, 2)
  cubic: ~ dens + I(dens^2) + I(dens^3)
tests: [[null, line], [line, quadratic], [quadratic, cubic]]
")
finish(a, "glm; QAIC as MuMIn::QAIC, from the binomial log-likelihood (constants included) and the Pearson dispersion of `cubic`.",
       ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/sprays_sets", "
data: ../../../../datasets/InsectSprays.csv
models:
  normal: count ~ spray
  poisson: {formula: count ~ spray, family: poisson}
  logged: log(count + 1) ~ spray
  negbin: {formula: count ~ spray, family: negbin}
  flat: {formula: count ~ 1, family: poisson}
  quasi: {formula: count ~ spray, family: quasipoisson}
  cell_means: {formula: count ~ 0 + spray, family: poisson, link: identity}
tests: [[flat, poisson], [poisson, negbin], [flat, negbin]]
")
finish(a, "lm, glm and MASS::glm.nb. Densities form set 1 and probabilities set 2; the quasi fit is unranked. poisson within
  negbin is tested against an equal mixture of chi-squares on df - 1 and df.",
       ranking(a), tests(a), coefficients(a, c("logged", "negbin", "quasi", "cell_means")), fit(a, c("normal", "poisson", "logged", "negbin", "quasi")))

a <- analyse("core/cabbages_responses", "
data: ../../../../datasets/cabbages.csv
models:
  vitamin: VitC ~ Cult + Date
  weight: HeadWt ~ Cult + Date
  vitamin_crossed: VitC ~ Cult * Date
  weight_crossed: HeadWt ~ Cult * Date
  weight_logged: log(HeadWt) ~ Cult * Date
  vitamin_by_weight: VitC ~ Cult + HeadWt
tests: [[vitamin, vitamin_crossed], [weight, weight_crossed]]
")
finish(a, "lm. Each response forms a set of its own; log(HeadWt) ranks with HeadWt.",
       ranking(a), tests(a), coefficients(a, c("vitamin", "weight_crossed")), fit(a))

a <- analyse("core/cars_weighted", "
data: ../../../../datasets/cars.csv
response: dist
weights: 1 / speed
models:
  line: ~ speed
  quadratic: ~ speed + I(speed^2)
  through_zero: ~ speed + I(speed^2) - 1
  steeper: {formula: ~ speed, weights: 1 / speed^2}
tests: [[line, quadratic], [through_zero, quadratic]]
")
finish(a, "lm with weights, which are precisions: loglik holds sum(log(w)) / 2 and n is the rows. Without an intercept,
  null_deviance is about zero, as in glm.", ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/swiss_formulas", "
data: ../../../../datasets/swiss.csv
models:
  everything: Fertility ~ .
  all_but_one: Fertility ~ . - Examination
  pairs: Fertility ~ (Agriculture + Education + Catholic)^2
  fewer_pairs: Fertility ~ (Agriculture + Education + Catholic)^2 - Agriculture:Catholic
  curved: Fertility ~ poly(Catholic, 3) + scale(Education) + log2(Infant.Mortality)
  straight: Fertility ~ Education + Catholic
  summed: Fertility ~ I(Education + Examination) + sqrt(Agriculture) + abs(Catholic - 50)
tests: [[all_but_one, everything], [fewer_pairs, pairs], [straight, curved]]
")
finish(a, "lm. `straight` lies in the column space of `curved`, though they share no term.", ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/whiteside_nesting", "
data: ../../../../datasets/whiteside.csv
response: Gas
models:
  parallel: ~ Insul + Temp
  crossed: ~ Insul * Temp
  nested: ~ Insul / Temp
  separate: ~ Insul / Temp - 1
  common_intercept: ~ Insul:Temp
  curved: ~ 0 + Insul / (Temp + I(Temp^2))
tests: [[parallel, separate], [common_intercept, crossed], [nested, curved]]
")
finish(a, "lm. crossed, nested and separate are one model in three codings, so they tie.", ranking(a), tests(a), coefficients(a), fit(a))

a <- analyse("core/survey_missing", "
data: ../../../../datasets/survey.csv
response: Pulse
models:
  null: ~ 1
  exercise: ~ Exer
  sex: ~ Exer + Sex
  height: ~ Exer + Sex + Height
  smoking: ~ Exer + Smoke
tests: [[null, exercise], [sex, height], [exercise, smoking]]
")
finish(a, "lm on the rows complete for Pulse, Exer, Sex, Height and Smoke. Gaps in unused columns drop nothing, and `None` is a level of Exer.",
       ranking(a), tests(a), coefficients(a), fit(a))

set.seed(11)
n <- 90
plots <- data.frame(Plot = sprintf("P%02d", 1:n), Canopy = sample(c("alder", "Birch", "cedar", "Douglas"), n, TRUE),
                    Grazed = sample(c("no", "yes"), n, TRUE), Burnt = sample(c(TRUE, FALSE), n, TRUE),
                    area = round(rlnorm(n, 5, 0.5), 1), `soil pH` = round(rnorm(n, 6, 0.6), 2), Year = sample(2018:2021, n, TRUE), check.names = FALSE)
plots$Seedlings <- rpois(n, exp(1.6 + 0.4 * (plots$Canopy == "Birch") - 0.4 * (plots$Grazed == "yes") + 0.3 * (plots$`soil pH` - 6) + 0.002 * (plots$area - 150)))
plots$area[c(4, 31)] <- "-999.00"
plots$`soil pH`[c(9, 17, 40, 66)] <- c("", "N/A", "#N/A", "NaN")
plots$Seedlings[52] <- NA
names(plots)[5] <- "Basal area (cm\u00b2)"
dir.create("cases/core/data_steps", recursive = TRUE, showWarnings = FALSE)
write.csv(plots, "cases/core/data_steps/plots.csv", row.names = FALSE, quote = FALSE, fileEncoding = "UTF-8")
a <- analyse("core/data_steps", '
data:
  path: plots.csv
  na: ["-999.00"]
  rename: {size: "Basal area (cm\u00b2)"}
  derive:
    size_c: size - mean(size)
    size_z: size_c / sd(size)
    period: ifelse(Year >= 2020, "late", "Early")
  filter: Canopy != "Douglas" & !(Plot %in% c("P02", "P03"))
  factors: {Grazed: [yes, no]}
  id: Plot
response: Seedlings
family: poisson
models:
  null: ~ 1
  no: ~ Canopy + Burnt
  on: ~ Canopy + Burnt + Grazed + period
  soil: ~ Canopy + Grazed + `soil pH` + size_z
tests: [[null, no], [no, on]]
')
finish(a, "glm on simulated data. size_z uses the mean and sd of all rows, before the filter; the baseline of Canopy is alder, and Douglas is dropped.",
       ranking(a), tests(a), coefficients(a), fit(a))
