# Families beyond glm, zero parts, dispersion formulas, and Firth and robust fits. No random effects.
source("make/common.R")
source("make/candidates.R")

invisible(Map(packaged, c("quine", "LossAversion", "GasolineYield", "cane", "Blackmore", "Davis", "wine", "bioChemists", "cars", "sex2", "stackloss", "prussian"),
              c("MASS", "betareg", "betareg", "boot", "carData", "carData", "ordinal", "pscl", "datasets", "logistf", "datasets", "pscl")))

likelihood_case("families/nbinom1", "
data: ../../../../datasets/quine.csv
response: Days
family: nbinom1
models:
  small: ~ Eth
  linear_variance: ~ Eth + Sex + Age + Lrn
  quadratic_variance:
    formula: ~ Eth + Sex + Age + Lrn
    family: negbin
  phi_by_sex:
    formula: ~ Eth + Sex + Age + Lrn
    dispersion: ~ Sex
  theta_by_eth:
    formula: ~ Eth + Sex + Age + Lrn
    family: negbin
    dispersion: ~ Eth
tests: [[small, linear_variance], [linear_variance, phi_by_sex], [quadratic_variance, theta_by_eth]]
", "glmmTMB (nbinom1: variance mu (1 + phi)) and MASS::glm.nb on MASS::quine")

likelihood_case("families/beta_squeeze", "
data:
  path: ../../../../datasets/LossAversion.csv
  derive:
    percent: 100 * invest
    share: squeeze(percent, 0, 100)
response: share
family: beta
models:
  null: ~ 1
  team: ~ arrangement
  full: ~ arrangement + male + age
  cloglog:
    formula: ~ arrangement + male + age
    link: cloglog
tests: [[null, team], [team, full]]
", "glmmTMB, confirmed by betareg, on betareg::LossAversion; share = (percent / 100 * (n - 1) + 0.5) / n")

likelihood_case("families/beta_dispersion", "
data: ../../../../datasets/GasolineYield.csv
response: yield
family: beta
models:
  constant: ~ scale(temp) + scale(temp10)
  varying:
    formula: ~ scale(temp) + scale(temp10)
    dispersion: ~ scale(temp)
  probit:
    formula: ~ scale(temp) + scale(temp10)
    link: probit
  batches: ~ factor(batch) + scale(temp)
tests: [[constant, varying], [constant, batches]]
", "glmmTMB, confirmed by betareg, on betareg::GasolineYield; standard errors from observed information, unlike betareg's")

likelihood_case("families/betabinomial", "
data: ../../../../datasets/cane.csv
family: betabinomial
models:
  null: cbind(r, n - r) ~ 1
  block: cbind(r, n - r) ~ block
  binomial:
    formula: cbind(r, n - r) ~ block
    family: binomial
  phi_by_block:
    formula: cbind(r, n - r) ~ block
    dispersion: ~ block
tests: [[null, block], [binomial, block], [block, phi_by_block]]
", "glmmTMB on boot::cane; the beta's shapes are mu phi and (1 - mu) phi", boundary = "binomial block")

likelihood_case("families/tweedie", "
data: ../../../../datasets/Blackmore.csv
response: exercise
family: tweedie
models:
  age: ~ I(age - 8)
  additive: ~ I(age - 8) + group
  interaction: ~ I(age - 8) * group
tests: [[age, additive], [additive, interaction]]
", "glmmTMB, confirmed by tweedie::dtweedie.series, on carData::Blackmore (subjects ignored); variance phi mu^power")

likelihood_case("families/student", "
data: ../../../../datasets/Davis.csv
response: weight
family: student
models:
  height: ~ I(height - 170)
  both: ~ I(height - 170) + sex
  normal:
    formula: ~ I(height - 170) + sex
    family: gaussian
tests: [[height, both]]
", "glmmTMB's t_family on carData::Davis, which has one gross error; sigma is the scale of the t, not its sd")

likelihood_case("families/ordinal", "
data:
  path: ../../../../datasets/wine.csv
  factors: {rating: [1, 2, 3, 4, 5]}
response: rating
family: ordinal
models:
  null: ~ 1
  temp: ~ temp
  additive: ~ temp + contact
  interaction: ~ temp * contact
  probit:
    formula: ~ temp + contact
    link: probit
  cloglog:
    formula: ~ temp + contact
    link: cloglog
tests: [[null, temp], [temp, additive], [additive, interaction]]
", "ordinal::clm, confirmed by MASS::polr, on ordinal::wine; link(P(y <= a)) = threshold - x b")

likelihood_case("families/zero_inflated", "
data: ../../../../datasets/bioChemists.csv
response: art
family: poisson
models:
  poisson: ~ fem + kid5 + ment
  zip_constant:
    formula: ~ fem + kid5 + ment
    zero_inflation: ~ 1
  zip:
    formula: ~ fem + kid5 + ment
    zero_inflation: ~ ment
  negbin:
    formula: ~ fem + kid5 + ment
    family: negbin
  zinb:
    formula: ~ fem + kid5 + ment
    family: negbin
    zero_inflation: ~ ment
tests: [[poisson, zip_constant], [zip_constant, zip], [zip, zinb]]
", "glmmTMB, confirmed by pscl::zeroinfl, on pscl::bioChemists", boundary = c("poisson zip_constant", "zip zinb"))

likelihood_case("families/hurdle_counts", "
data: ../../../../datasets/bioChemists.csv
response: art
family: negbin
models:
  negbin: ~ fem + kid5 + ment
  hurdle_poisson:
    formula: ~ fem + kid5 + ment
    family: poisson
    hurdle: ~ kid5 + mar + ment
  hurdle_constant:
    formula: ~ fem + kid5 + ment
    hurdle: ~ 1
  hurdle_negbin:
    formula: ~ fem + kid5 + ment
    hurdle: ~ kid5 + mar + ment
tests: [[hurdle_constant, hurdle_negbin], [hurdle_poisson, hurdle_negbin]]
", "glmmTMB's truncated families, confirmed by pscl::hurdle (whose zero part has the opposite sign), on pscl::bioChemists",
  boundary = "hurdle_poisson hurdle_negbin")

set.seed(11)
trawls <- data.frame(depth = round(runif(500, -2, 2), 2), bottom = sample(c("mud", "Rock", "sand"), 500, TRUE))
mean_catch <- with(trawls, exp(1 + 0.4 * depth + 0.5 * (bottom == "Rock")))
trawls$biomass <- signif(rbinom(500, 1, plogis(0.9 + 0.8 * trawls$depth)) * rgamma(500, 3, scale = mean_catch / 3), 4)
invisible(keep(trawls, "cases/families/hurdle_continuous/trawls.csv"))
likelihood_case("families/hurdle_continuous", "
data: trawls.csv
response: biomass
models:
  gamma_constant:
    formula: ~ depth + bottom
    family: gamma
    link: log
    hurdle: ~ 1
  gamma:
    formula: ~ depth + bottom
    family: gamma
    link: log
    hurdle: ~ depth
  lognormal:
    formula: ~ depth + bottom
    family: lognormal
    hurdle: ~ depth
  tweedie:
    formula: ~ depth + bottom
    family: tweedie
tests: [[gamma_constant, gamma]]
", "Simulated. glmmTMB's ziGamma and tweedie; the lognormal hurdle is a logistic glm for the zeros plus a normal fit to the logs of the rest, with its Jacobian")

likelihood_case("families/gaussian_dispersion", "
data: ../../../../datasets/cars.csv
response: dist
models:
  constant: ~ speed
  exponential:
    formula: ~ speed
    dispersion: ~ speed
  power:
    formula: ~ speed
    dispersion: ~ log(speed)
tests: [[constant, exponential], [constant, power]]
", "glmmTMB, confirmed by nlme::gls, on datasets::cars; the dispersion part is log sigma, not log variance",
  more = function(fits, data, spec) {
    other <- nlme::gls(dist ~ speed, data, weights = nlme::varExp(form = ~speed), method = "ML")
    agree("glmmTMB and gls", c(fits$exponential$loglik, fits$exponential$coefficients$estimate),
          c(logLik(other), coef(other), log(other$sigma), coef(other$modelStruct$varStruct)), 5e-4, 1e-4)
    list()
  })

unranked_case("families/firth", "
data: ../../../../datasets/sex2.csv
response: case
family: binomial
models:
  without_dia: ~ age + oc + vic + vicl + vis
  ml: ~ age + oc + vic + vicl + vis + dia
  firth:
    formula: ~ age + oc + vic + vicl + vis + dia
    method: firth
", "logistf on logistf::sex2, where every row with dia = 1 is a case; glm gives the supremum of the separated likelihood", separated = "ml")

unranked_case("families/robust", "
data: ../../../../datasets/stackloss.csv
response: stack.loss
models:
  air: ~ Air.Flow
  least_squares: ~ Air.Flow + Water.Temp + Acid.Conc.
  huber:
    formula: ~ Air.Flow + Water.Temp + Acid.Conc.
    method: robust
", "MASS::rlm with its defaults (Huber, k = 1.345, scale = median |residual| / 0.6745) and summary.rlm, on datasets::stackloss")

likelihood_case("families/boundary_tests", "
data: ../../../../datasets/prussian.csv
response: y
family: poisson
models:
  null: ~ 1
  poisson: ~ poly(year, 2)
  negbin:
    formula: ~ poly(year, 2)
    family: negbin
  nbinom1:
    formula: ~ poly(year, 2)
    family: nbinom1
  zip:
    formula: ~ poly(year, 2)
    zero_inflation: ~ 1
tests: [[null, poisson], [poisson, negbin], [poisson, nbinom1], [poisson, zip]]
", "glm, MASS::glm.nb and glmmTMB on pscl::prussian; on a boundary the p-value is half the chi-square's",
  boundary = c("poisson negbin", "poisson nbinom1", "poisson zip"), show = c("poisson", "zip"))

likelihood_case("families/dredge_zero_inflated", "
data: ../../../../datasets/bioChemists.csv
dredge:
  formula: art ~ fem + mar + kid5 + phd
  family: poisson
  zero_inflation: ~ ment
", "glmmTMB, confirmed by pscl::zeroinfl, and MuMIn::model.avg, on pscl::bioChemists; every subset keeps the zero part",
  show = "fem + mar + kid5", more = function(fits, data, spec) expect_averages(fits, skip = "(Intercept)"))
