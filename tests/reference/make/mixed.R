# Random effects. Every value is glmmTMB's (Laplace, maximum likelihood), confirmed by lme4 for the canonical links
# and by a written-out Laplace approximation for a single random intercept.
source("make/common.R")
source("make/candidates.R")

invisible(Map(packaged, c("sleepstudy", "cbpp", "grouseticks", "Penicillin", "Pastes", "Dyestuff2", "Dyestuff", "cake", "Owls", "Salamanders", "bacteria"),
              c(rep("lme4", 8), "glmmTMB", "glmmTMB", "MASS")))

likelihood_case("mixed/sleepstudy", "
data: ../../../../datasets/sleepstudy.csv
response: Reaction
models:
  null: ~ 1 + (1 | Subject)
  intercepts: ~ Days + (1 | Subject)
  independent: ~ Days + (Days || Subject)
  correlated: ~ Days + (Days | Subject)
tests: [[null, intercepts], [intercepts, independent], [intercepts, correlated], [independent, correlated]]
report: {detail: all}
", "glmmTMB and lme4::lmer(REML = FALSE) on lme4::sleepstudy; R2 from MuMIn and performance. A slope with its correlation is tested against the mixture of chi-squares on 1 and 2 df",
  boundary = c("intercepts independent", "intercepts correlated"),
  more = function(fits, data, spec) expect_r2(spec_models(spec)[c("intercepts", "correlated")], data))

likelihood_case("mixed/sleepstudy_reml", "
data: ../../../../datasets/sleepstudy.csv
response: Reaction
models:
  intercepts:
    formula: ~ Days + (1 | Subject)
    reml: true
  independent:
    formula: ~ Days + (Days || Subject)
    reml: true
  correlated:
    formula: ~ Days + (Days | Subject)
    reml: true
tests: [[intercepts, independent]]
", "lme4::lmer and glmmTMB on lme4::sleepstudy: ranking and tests by ML; coefficients, random effects and sigma by REML",
  boundary = "intercepts independent")

likelihood_case("mixed/cbpp", "
data: ../../../../datasets/cbpp.csv
family: binomial
models:
  pooled: cbind(incidence, size - incidence) ~ factor(period)
  null: cbind(incidence, size - incidence) ~ 1 + (1 | herd)
  herd: cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)
  cloglog:
    formula: cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)
    link: cloglog
tests: [[pooled, herd], [null, herd]]
", "glmmTMB and lme4::glmer on lme4::cbpp; herd is a number in the file. With cloglog, Laplace's method uses the observed curvature, as glmmTMB does and lme4 does not",
  boundary = "pooled herd")

likelihood_case("mixed/owls", "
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
", "glmmTMB on glmmTMB::Owls; the offset belongs to the mean part alone")

likelihood_case("mixed/salamanders", "
data: ../../../../datasets/Salamanders.csv
response: count
family: negbin
models:
  negbin: ~ spp + mined + (1 | site)
  dispersion:
    formula: ~ spp + mined + (1 | site)
    dispersion: ~ DOY
  zip:
    formula: ~ spp + mined + (1 | site)
    family: poisson
    zero_inflation: ~ mined
  hurdle:
    formula: ~ spp + mined + (1 | site)
    family: poisson
    hurdle: ~ mined
tests: [[negbin, dispersion]]
", "glmmTMB on glmmTMB::Salamanders")

likelihood_case("mixed/grouseticks", "
data: ../../../../datasets/grouseticks.csv
response: TICKS
family: poisson
models:
  brood: ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD)
  nested: ~ factor(YEAR) + scale(HEIGHT) + (1 | LOCATION/BROOD)
  chick: ~ factor(YEAR) + scale(HEIGHT) + (1 | LOCATION/BROOD) + (1 | INDEX)
tests: [[nested, chick]]
", "glmmTMB and lme4::glmer on lme4::grouseticks; all three grouping columns are numbers, and INDEX has one level for each row",
  boundary = "nested chick")

likelihood_case("mixed/penicillin_crossed", "
data: ../../../../datasets/Penicillin.csv
response: diameter
models:
  sample: ~ 1 + (1 | sample)
  crossed: ~ 1 + (1 | plate) + (1 | sample)
  fixed_sample: ~ sample + (1 | plate)
tests: [[sample, crossed]]
", "glmmTMB and lme4::lmer(REML = FALSE) on lme4::Penicillin", boundary = "sample crossed")

likelihood_case("mixed/pastes_nested", "
data: ../../../../datasets/Pastes.csv
response: strength
models:
  batch: ~ 1 + (1 | batch)
  cask: ~ 1 + (1 | batch:cask)
  nested: ~ 1 + (1 | batch/cask)
tests: [[batch, nested], [cask, nested]]
", "glmmTMB and lme4::lmer(REML = FALSE) on lme4::Pastes; the casks are called a, b and c in every batch", boundary = c("batch nested", "cask nested"))

likelihood_case("mixed/bacteria", "
data:
  path: ../../../../datasets/bacteria.csv
  factors: {trt: [placebo, drug, drug+]}
response: y
family: binomial
models:
  pooled: ~ trt + I(week > 2)
  week: ~ I(week > 2) + (1 | ID)
  treatment: ~ trt + I(week > 2) + (1 | ID)
  linear_week: ~ trt + week + (1 | ID)
tests: [[pooled, treatment], [week, treatment]]
", "glmmTMB and lme4::glmer (Laplace, not quadrature) on MASS::bacteria", boundary = "pooled treatment")

likelihood_case("mixed/cake_gamma", "
data: ../../../../datasets/cake.csv
response: angle
models:
  normal: ~ recipe + scale(temp) + (1 | recipe:replicate)
  logged: log(angle) ~ recipe + scale(temp) + (1 | recipe:replicate)
  gamma:
    formula: ~ recipe + scale(temp) + (1 | recipe:replicate)
    family: gamma
    link: log
", "glmmTMB on lme4::cake; log(angle) carries its Jacobian. lme4::glmer's gamma fit is a different approximation")

set.seed(21)
quadrats <- data.frame(plot = rep(101:120, each = 8), light = round(runif(160, -1, 1), 2), grazed = rep(c("no", "yes"), 80))
mean_cover <- with(quadrats, plogis(-0.3 + 0.7 * light - 0.6 * (grazed == "yes") + rnorm(20, 0, 0.6)[plot - 100]))
quadrats$cover <- round(rbeta(160, 15 * mean_cover, 15 * (1 - mean_cover)), 4)
invisible(keep(quadrats, "cases/mixed/beta/quadrats.csv"))
likelihood_case("mixed/beta", "
data: quadrats.csv
response: cover
family: beta
models:
  pooled: ~ light + grazed
  light: ~ light + (1 | plot)
  both: ~ light + grazed + (1 | plot)
tests: [[pooled, both], [light, both]]
", "Simulated; glmmTMB", boundary = "pooled both")

local({
  text <- "
data: ../../../../datasets/Dyestuff2.csv
models:
  pooled: Yield ~ 1
  batch: Yield ~ 1 + (1 | Batch)
tests: [[pooled, batch]]
"
  data <- spec_data("mixed/singular", read_spec(text))
  pooled <- lm(Yield ~ 1, data)
  batch <- fit_lme4(list(formula = "Yield ~ 1 + (1 | Batch)", family = "gaussian"), data)
  stopifnot(lme4::isSingular(batch$fit))
  agree("lm and the singular fit", logLik(pooled), batch$loglik, absolute = 1e-8)
  fits <- list(pooled = list(loglik = as.numeric(logLik(pooled)), df = 2), batch = c(batch, status = "singular"))
  write_case("mixed/singular", text, "lme4::lmer(REML = FALSE) on lme4::Dyestuff2: the batch variance is zero, yet it counts in df and the model keeps its weight",
    expect_ranking(fits, nrow(data)),
    expect("coefficients", c("model", "part", "term"), with_model(fits, "coefficients"), TOLERANCE$coefficients),
    expect("fit", "model", list(c(list(model = "batch"), batch$own)), TOLERANCE$fit),
    expect("random", c("model", "group_factor", "kind", "term"),
           list(list(model = "batch", group_factor = "Batch", kind = "sd", term = "(Intercept)", estimate = list(min = 0, max = 0.02)))),
    expect("tests", c("reduced", "full"),
           list(list(reduced = "pooled", full = "batch", df = 1, chisq = list(min = -1e-6, max = 4e-3), boundary = TRUE, p_value = list(min = 0.47, max = 1)))))
})

likelihood_case("mixed/fixed_beside_mixed", "
data: ../../../../datasets/Dyestuff.csv
response: Yield
models:
  pooled: ~ 1
  fixed_batch: ~ Batch
  random_batch: ~ 1 + (1 | Batch)
tests: [[pooled, random_batch]]
", "lm, glmmTMB and lme4::lmer(REML = FALSE) on lme4::Dyestuff; the variance is tested on its boundary, not by F",
  boundary = "pooled random_batch")

likelihood_case("mixed/dredge", "
data: ../../../../datasets/Salamanders.csv
dredge:
  formula: count ~ mined * cover + DOP + Wtemp + (1 | site)
  family: negbin
  fixed: [mined]
", "glmmTMB and MuMIn::model.avg on glmmTMB::Salamanders", show = "mined + cover",
  more = function(fits, data, spec) expect_averages(fits))

likelihood_case("mixed/means_and_r2", "
data: ../../../../datasets/Salamanders.csv
family: poisson
models:
  full: count ~ spp + mined + Wtemp + (1 | site)
means:
  mining: {vary: [mined], contrasts: pairwise}
  species: {vary: [spp]}
  warmth: {at: {Wtemp: [-1, 0, 1]}}
report: {detail: all}
", "glmmTMB, lme4::glmer and emmeans(type = 'response') on glmmTMB::Salamanders, with the random effect at zero; the R2 ranges span MuMIn's three variants and performance's",
  more = function(fits, data, spec) c(expect_means(fits, "full", spec), expect_r2(spec_models(spec), data)))
