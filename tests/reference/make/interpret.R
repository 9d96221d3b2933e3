# What a plain GLM says: term tests, profile limits, R2, observations, checks, means, contrasts, predictions.
source("make/common.R")
source("make/plain_glm.R")
for (name in c("quine", "Pima.tr", "snails", "ships", "topo")) packaged(name, "MASS")
invisible(packaged("warpbreaks", "datasets"))
invisible(list(packaged("Prestige", "carData"), packaged("pigs", "emmeans"), packaged("poisons", "boot")))

OBSERVED <- "fitted is on the response scale; residuals are residuals.glm's, not standardised."
NORMAL <- "breusch_pagan is lmtest::bptest (studentised, on the model's own columns); shapiro_wilk is shapiro.test of the raw residuals."
SPREAD <- "The dispersion check's statistic is Pearson's chi-square over the residual df."
DROP1 <- "The F of drop1 divides by deviance / df, not by Pearson's dispersion."

beside("interpret/prestige_linear", "new.csv", data.frame(education = c(8, 11.5, 15), income = c(3000, 7000, 20000), type = c("bc", "wc", "prof"), women = c(5, 70, 20)))
a <- analyse("interpret/prestige_linear", "
data: ../../../../datasets/Prestige.csv
response: prestige
models:
  simple: ~ education + log(income)
  typed: ~ education + log(income) + type
  curved: ~ poly(education, 2) + scale(income) + type + women
means:
  type: {vary: [type], contrasts: pairwise}
  schooling: {at: {education: [8, 12, 16]}}
predict: new.csv
report: {detail: all}
")
finish(a, paste("lm, drop1, car::vif, emmeans, predict. Four rows lack `type`; `row` still counts rows of the file. Means hold income at
  its mean over the fitted rows, before the log.", OBSERVED, NORMAL),
       ranking(a), fit(a, detail = TRUE), drop_terms(a, c("typed", "curved")), observations(a, "typed"), vif(a, "typed"), vif(a, "curved"),
       checks(a, "typed", breusch_pagan = NA, shapiro_wilk = NA), means(a, c("typed", "curved")), predictions(a, names(a$models)))

beside("interpret/pima_logistic", "new.csv", data.frame(glu = c(80, 130, 195), bmi = c(22, 33, 45), ped = c(0.2, 0.5, 1.4), age = c(22, 35, 60), bp = c(60, 72, 90)))
a <- analyse("interpret/pima_logistic", "
data: ../../../../datasets/Pima.tr.csv
response: type
family: binomial
models:
  glucose: ~ glu
  main: ~ glu + bmi + ped + age
  probit: {formula: ~ glu + bmi + ped + bp, link: probit}
means:
  glucose: {at: {glu: [80, 120, 160]}}
predict: new.csv
report: {detail: all}
")
finish(a, paste("glm, confint, drop1, performance::r2_tjur, MuMIn::r.squaredLR, pROC, car::vif, emmeans. Limits of a prediction are formed on the link scale.", OBSERVED),
       ranking(a), coefficients(a, profile = TRUE), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "main"), observations(a, "probit"),
       vif(a, "main", list(glu = "ok", bmi = "ok", ped = "ok", age = "ok")), means(a, c("main", "probit")), predictions(a, c("main", "probit")))

a <- analyse("interpret/snails_trials", "
data: ../../../../datasets/snails.csv
response: cbind(Deaths, N - Deaths)
family: binomial
models:
  additive: ~ Species + Exposure + Rel.Hum + Temp
  crossed: ~ Species * Temp + Exposure + I(Exposure^2) + Rel.Hum
means:
  species: {vary: [Species], at: {Exposure: [4]}, contrasts: pairwise}
  warmth: {vary: [Species], at: {Temp: [10, 20]}}
report: {detail: all}
")
finish(a, paste("glm, confint, drop1, emmeans. fitted is a proportion.", OBSERVED, SPREAD),
       ranking(a), coefficients(a, profile = TRUE), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "additive"),
       vif(a, "additive"), checks(a, "additive", dispersion = NA), means(a, names(a$models)))

beside("interpret/ships_offset", "new.csv", data.frame(type = c("A", "B", "E"), year = c(60, 70, 65), period = c(60, 75, 75), service = c(100, 20000, 1500)))
a <- analyse("interpret/ships_offset", "
data:
  path: ../../../../datasets/ships.csv
  filter: service > 0
family: poisson
models:
  type: incidents ~ type + offset(log(service))
  main: incidents ~ type + factor(year) + factor(period) + offset(log(service))
means:
  per_thousand: {vary: [type], at: {service: [1000]}, contrasts: pairwise}
predict: new.csv
report: {detail: all}
")
finish(a, paste("glm, confint, drop1, car::vif, emmeans. `at` sets the offset's variable, so the means are incidents in 1000 months.", OBSERVED, SPREAD),
       ranking(a), coefficients(a, "main", profile = TRUE), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "main"),
       vif(a, "main"), checks(a, "type", dispersion = NA), means(a, names(a$models)), predictions(a, names(a$models)))

a <- analyse("interpret/quine_overdispersed", "
data: ../../../../datasets/quine.csv
response: Days
models:
  poisson: {formula: ~ Eth + Sex + Age + Lrn, family: poisson}
  negbin: {formula: ~ Eth * Age + Sex + Lrn, family: negbin}
means:
  age: {vary: [Age], contrasts: pairwise}
  ethnicity: {vary: [Eth], within: [Age], contrasts: pairwise}
report: {detail: all}
")
finish(a, paste("glm, MASS::glm.nb, drop1, emmeans. For negbin, `terms` may hold theta (listed first) or estimate it again. The null model of
  r2_lr has a theta of its own. The Poisson fit has 13 times the variance it allows, and 9 zeros where it expects none.", OBSERVED, SPREAD),
       ranking(a), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "negbin"), vif(a, "poisson"),
       checks(a, "poisson", dispersion = alarm, uniformity = alarm, zero_inflation = alarm), checks(a, "negbin", dispersion = NA), means(a, names(a$models)))

beside("interpret/poisons_gamma", "new.csv", data.frame(poison = c(1, 2, 3), treat = c("B", "D", "A")))
a <- analyse("interpret/poisons_gamma", "
data: ../../../../datasets/poisons.csv
response: time
family: gamma
link: log
models:
  additive: ~ factor(poison) + treat
  crossed: ~ factor(poison) * treat
means:
  treatment: {vary: [treat], contrasts: pairwise}
predict: new.csv
report: {detail: all}
")
finish(a, paste("glm, confint (which holds Pearson's dispersion and cuts at the normal quantile), drop1, emmeans (t on the residual df).
  r2_lr uses maximum-likelihood shapes.", DROP1, OBSERVED),
       ranking(a), coefficients(a, "additive", profile = TRUE), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "additive"),
       means(a, names(a$models)), predictions(a, "additive"))

beside("interpret/pigs_logged", "new.csv", data.frame(source = c("fish", "soy", "skim"), percent = c(9, 15, 18)))
a <- analyse("interpret/pigs_logged", "
data: ../../../../datasets/pigs.csv
models:
  logged: log(conc) ~ source + factor(percent)
  lognormal: {formula: conc ~ source + percent, family: lognormal}
means:
  source: {vary: [source], contrasts: pairwise}
predict: new.csv
report: {detail: all}
")
finish(a, paste("lm on log(conc), drop1, emmeans. The design is unbalanced, and means weight the levels equally. They are exp of the
  mean log, with no bias correction. r2 and the residuals are on the log scale.", NORMAL),
       ranking(a), fit(a, detail = TRUE), drop_terms(a, names(a$models)), observations(a, "logged"),
       checks(a, "logged", breusch_pagan = NA, shapiro_wilk = NA), means(a, names(a$models)), predictions(a, names(a$models)))

a <- analyse("interpret/warpbreaks_within", "
data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
models:
  additive: breaks ~ wool + tension
  crossed: breaks ~ wool * tension
means:
  cells: {vary: [wool, tension]}
  tension: {vary: [tension], within: [wool], contrasts: pairwise}
report: {detail: all}
")
finish(a, paste("lm, drop1, emmeans. Tukey's adjustment applies within each wool.", NORMAL),
       ranking(a), fit(a, detail = TRUE), drop_terms(a, names(a$models)), checks(a, "crossed", breusch_pagan = NA, shapiro_wilk = NA), means(a, names(a$models)))

MORAN <- "moran is ape::Moran.I of the Pearson residuals: weights 1 / distance, each row scaled to sum to 1."
WATSON <- "autocorrelation is the Durbin-Watson statistic of the Pearson residuals in order of `time`."

a <- analyse("interpret/topo_spatial", "
data:
  path: ../../../../datasets/topo.csv
  coordinates: [x, y]
models:
  flat: z ~ 1
  east: z ~ x
  bowl: z ~ x * y + I(x^2) + I(y^2)
report: {detail: all}
")
finish(a, paste("lm.", MORAN), ranking(a), fit(a, detail = TRUE), drop_terms(a, "bowl"),
       checks(a, "flat", moran = alarm), checks(a, "east", moran = alarm), checks(a, "bowl", moran = NA))

set.seed(3)
beside("interpret/longley_time", "shuffled.csv", datasets::longley[sample(16), ])
a <- analyse("interpret/longley_time", "
data: {path: shuffled.csv, time: Year}
response: Employed
models:
  army: ~ Armed.Forces
  collinear: ~ GNP + Population + GNP.deflator + Armed.Forces
report: {detail: all}
")
stopifnot(all.equal(checks(a, "army", autocorrelation = NA)$rows[[1]]$statistic,
                    unname(lmtest::dwtest(Employed ~ Armed.Forces, data = datasets::longley)$statistic)))
finish(a, paste("lm and car::vif on datasets::longley, with its rows shuffled.", WATSON), ranking(a), fit(a, detail = TRUE), observations(a, "collinear"),
       vif(a, "collinear", list(GNP = alarm, Population = alarm, GNP.deflator = alarm)),
       checks(a, "army", autocorrelation = alarm), checks(a, "collinear", autocorrelation = NA))

# Data drawn from the very model that is fitted, and from one that is not. The seed is the first at which
# no test of the sound model comes near rejecting, so `ok` does not hang on a product's own random draws.
survey <- function(n) data.frame(day = sample(n), east = round(runif(n, 0, 100), 2), north = round(runif(n, 0, 100), 2),
                                 cover = round(runif(n, -1, 1), 3), habitat = sample(c("bog", "heath", "wood"), n, TRUE))
d <- sound_data(function() {
  d <- survey(200)
  d$beetles <- rpois(200, exp(1.5 + 0.7 * d$cover + 0.4 * (d$habitat == "wood")))
  d
}, function(d) glm(beetles ~ cover + habitat, poisson, d))
beside("interpret/sound_counts", "survey.csv", d)
a <- analyse("interpret/sound_counts", "
data: {path: survey.csv, coordinates: [east, north], time: day}
family: poisson
models:
  sound: beetles ~ cover + habitat
report: {detail: all}
")
finish(a, paste("glm on counts simulated from this very model.", SPREAD, MORAN, WATSON), ranking(a), fit(a, detail = TRUE),
       vif(a, "sound", list(cover = "ok", habitat = "ok")),
       checks(a, "sound", dispersion = "ok", uniformity = "ok", zero_inflation = "ok", moran = "ok", autocorrelation = "ok"))

d <- sound_data(function() {
  d <- survey(200)
  d$height <- round(10 + 3 * d$cover + 2 * (d$habitat == "wood") + rnorm(200), 3)
  d$mass <- round(exp(1 + 1.5 * d$cover + rnorm(200, 0, 0.6)), 3)
  d
}, function(d) glm(height ~ cover + habitat, gaussian, d))
beside("interpret/sound_and_skewed", "survey.csv", d)
a <- analyse("interpret/sound_and_skewed", "
data: {path: survey.csv, coordinates: [east, north], time: day}
models:
  sound: height ~ cover + habitat
  skewed: mass ~ cover + habitat
report: {detail: all}
")
finish(a, paste("lm on simulated data: height follows its model, and mass is lognormal.", NORMAL, MORAN, WATSON), ranking(a),
       checks(a, "sound", breusch_pagan = "ok", shapiro_wilk = "ok", uniformity = "ok", moran = "ok", autocorrelation = "ok"),
       checks(a, "skewed", breusch_pagan = alarm, shapiro_wilk = alarm))
