# The defaults that differ from R's. Specs keep them, except in the cases named key-*.
# Each number is found twice, and same() stops the script if the two ways differ.
source("make/common.R")
suppressMessages({library(lmerTest); library(glmmTMB); library(mgcv); library(emmeans); library(MuMIn)})
options(na.action = "na.fail")

local_file <- function(case, data, file = "data.csv") keep(data, file.path(CASES, "defaults", case, file))
case <- function(name, spec, source, ...) write_case(file.path("defaults", name), paste0(trimws(spec), "\nvalidate: false"), source, ...)
exported <- function(name, package) {
  path <- file.path("../datasets", paste0(name, ".csv"))
  if (file.exists(path)) read.csv(path, check.names = FALSE, stringsAsFactors = TRUE) else packaged(name, package)
}
same <- function(a, b, within = 1e-4) {
  stopifnot(length(a) > 0, length(b) > 0)
  if (!(max(abs(unlist(a) - unlist(b))) <= within)) stop("the two ways differ: ", toString(signif(unlist(a), 6)), " | ", toString(signif(unlist(b), 6)))
}
between <- function(..., margin = 0) list(min = min(...) - margin * abs(min(...)), max = max(...) + margin * abs(max(...)))
loglik_of <- function(fits) sapply(fits, function(fit) as.numeric(logLik(fit)))
df_of <- function(fits) sapply(fits, function(fit) attr(logLik(fit), "df"))
weights_of <- function(fits, n) with(ranking_rows(loglik_of(fits), df_of(fits), n), setNames(weight, model))[names(fits)]
ranked <- function(loglik, df, size, n = size, within = 1e-3) {
  rows <- ranking_rows(loglik, df, size)[c("model", "df", "loglik", "AICc", "BIC", "delta", "weight")]
  expect("ranking", "model", cbind(rows, n = n, sample_size = size), count = nrow(rows),
         tolerance = list(loglik = c(0, within), AICc = c(0, 2 * within), BIC = c(0, 2 * within), delta = c(0, 4 * within), weight = c(0, within)))
}
estimates <- function(model, b, part = "mean") data.frame(model = model, part = part, term = names(b), estimate = unname(b))
t_table <- function(model, fit) {
  s <- coef(summary(fit))
  df <- if ("df" %in% colnames(s)) s[, "df"] else df.residual(fit)
  cbind(estimates(model, s[, 1]), std_error = s[, 2], df = df, p_value = s[, ncol(s)],
        conf_low = s[, 1] - qt(0.975, df) * s[, 2], conf_high = s[, 1] + qt(0.975, df) * s[, 2])
}
COEFFICIENT <- c("model", "part", "term")
AVERAGE <- c("kind", "part", "term")
maximise <- function(f, start) {
  found <- nlminb(start, function(p) -f(p), control = list(rel.tol = 1e-11))
  list(par = found$par, loglik = -found$objective)
}
# The likelihood with one random intercept, summed over a fine grid of its standardised values.
integrated <- function(log_density, eta, sd, group, step = 0.05) {
  z <- seq(-8, 8, step)
  by_group <- rowsum(matrix(log_density(outer(eta, sd * z, "+")), length(eta)), group)
  top <- apply(by_group, 1, max)
  sum(top + log(exp(by_group - top) %*% (dnorm(z) * step)))
}
mean_probability <- function(eta, sd) sapply(eta, function(e) integrate(function(u) plogis(e + u) * dnorm(u, 0, sd), -Inf, Inf)$value)
sd_of <- function(fit) unname(attr(VarCorr(fit)[[1]], "stddev"))
sd_row <- function(model, group, estimate) data.frame(model = model, group_factor = group, kind = "sd", term = "(Intercept)", estimate = estimate)
RANDOM <- c("model", "group_factor", "kind", "term")

# ---- REML and small-sample tests ----

d <- exported("oats", "MASS")
forms <- list(nitrogen = Y ~ N + (1 | B / V), additive = Y ~ V + N + (1 | B / V), crossed = Y ~ V * N + (1 | B / V))
ml <- lapply(forms, lmer, data = d, REML = FALSE)
reml <- lapply(forms, lmer, data = d)
f <- rbind(anova(reml$additive), anova(reml$crossed)["V:N", ])
strata <- summary(aov(Y ~ V + N + Error(B / V), d))
same(f[1:2, "F value"], c(strata[[2]][[1]][1, "F value"], strata[[3]][[1]][1, "F value"]), 2e-3)
same(f$DenDF, c(10, 51, 45), 0.01)
f_rows <- data.frame(df = f$NumDF, df_denominator = f$DenDF, f = f$`F value`, p_value = f$`Pr(>F)`, test = "F")
ratio <- 2 * diff(loglik_of(ml))
near <- list(default = c(2e-3, 1e-6), df = c(0.02, 0), df_denominator = c(0.02, 0), p_value = c(0.03, 1e-6), conf_low = c(0, 0.1), conf_high = c(0, 0.1))
variety <- as.data.frame(emmeans(reml$additive, "V", lmer.df = "satterthwaite"))
oats_spec <- "
data: ../../../../datasets/oats.csv
response: Y
models:
  nitrogen: ~ N + (1 | B/V)
  additive: ~ V + N + (1 | B/V)
  crossed: ~ V * N + (1 | B/V)
report: {detail: all}"
case("split-plot", paste0(oats_spec, "\nmeans:\n  variety: {vary: [V]}"),
  "lmerTest: the ranking and chisq by ML, all else by REML. The design is balanced, so F and its df are exactly those of aov with Error(B/V).",
  ranked(loglik_of(ml), df_of(ml), 72),
  expect("coefficients", COEFFICIENT, t_table("additive", reml$additive), near),
  expect("terms", c("model", "term"), cbind(model = c("additive", "additive", "crossed"), part = "mean", term = rownames(f), f_rows), near),
  expect("tests", c("reduced", "full"), cbind(reduced = c("nitrogen", "additive"), full = c("additive", "crossed"), f_rows[c(1, 3), ],
                                              chisq = ratio, p_chisq = pchisq(ratio, c(2, 6), lower.tail = FALSE)), near),
  expect("random", RANDOM, sd_row("additive", names(VarCorr(reml$additive)), sqrt(unlist(VarCorr(reml$additive)))), near),
  expect("fit", "model", data.frame(model = "additive", sigma = sigma(reml$additive)), near),
  expect("means", c("model", "V"), with(variety, data.frame(model = "additive", V, estimate = emmean, std_error = SE, conf_low = lower.CL, conf_high = upper.CL)), near))
same(fixef(ml$additive), fixef(glmmTMB(forms$additive, d))$cond, 1e-2)
case("key-reml", paste0(oats_spec, "\nreml: false"), "lmerTest::lmer(REML = FALSE)",
  ranked(loglik_of(ml), df_of(ml), 72),
  expect("coefficients", COEFFICIENT, t_table("additive", ml$additive), near),
  expect("fit", "model", data.frame(model = "additive", sigma = sigma(ml$additive)), near))

set.seed(101)
d <- data.frame(g = rep(c("a", "b", "c"), c(5, 7, 20)))
d <- local_file("unequal-variances-df", transform(d, y = round(rnorm(32, c(a = 4, b = 2.4, c = 2)[g], c(a = 2, b = 0.9, c = 0.4)[g]), 2)))
spread <- nlme::gls(y ~ g, d, weights = nlme::varIdent(form = ~ 1 | g))
fits <- list(equal = lm(y ~ g, d), unequal = update(spread, method = "ML"))
size <- c(table(d$g)); centre <- c(tapply(d$y, d$g, mean)); s <- c(tapply(d$y, d$g, sd)); v <- s^2 / size
i <- c(1, 1, 2); j <- c(2, 3, 3)
gap <- centre[i] - centre[j]; se <- sqrt(v[i] + v[j]); welch <- se^4 / (v[i]^2 / (size[i] - 1) + v[j]^2 / (size[j] - 1))
from_gls <- as.data.frame(pairs(emmeans(spread, "g", data = d)))
same(se, from_gls$SE); same(welch / from_gls$df, 1, 0.05)
tukey <- function(k, df) unname(ptukey(sqrt(2) * abs(gap[k] / se[k]), 3, df, lower.tail = FALSE))
near <- list(default = c(1e-3, 1e-4), df = c(0.15, 0))
case("unequal-variances-df", "
data: data.csv
response: y
models:
  equal: ~ g
  unequal: {formula: ~ g, dispersion: ~ g}
means:
  g: {vary: [g], contrasts: pairwise}
report: {detail: all}
", "nlme::gls with varIdent and emmeans; by hand, each group's own t limits and Welch's df. The ranking is by ML.",
  ranked(loglik_of(fits), df_of(fits), 32),
  expect("coefficients", COEFFICIENT, cbind(estimates("unequal", coef(spread)), std_error = c(sqrt(v[1]), se[1:2]), df = c(size[1] - 1, welch[1:2])), near),
  expect("coefficients", COEFFICIENT, estimates("unequal", setNames(log(c(s[1], s[2:3] / s[1])), names(coef(spread))), "dispersion"), near),
  expect("contrasts", c("model", "contrast"), lapply(1:3, function(k) list(model = "unequal", contrast = from_gls$contrast[k], estimate = gap[[k]],
         std_error = se[[k]], df = welch[[k]], p_value = between(tukey(k, welch[k] * c(0.85, 1.15))))), near),
  expect("means", c("model", "g"), lapply(1:3, function(k) {
    half <- sqrt(v[[k]]) * qt(0.975, (size[[k]] - 1) * c(0.85, 1.15))
    list(model = "unequal", g = names(size)[k], estimate = centre[[k]], conf_low = between(centre[[k]] - half), conf_high = between(centre[[k]] + half))
  }), near),
  expect("terms", COEFFICIENT, list(list(model = "unequal", part = "dispersion", term = "g", df = 2, chisq = 2 * diff(loglik_of(fits))[[1]])), list(default = c(1e-3, 0))))

d <- exported("Ovary", "nlme")
d <- transform(d, Mare = factor(Mare), wave = sin(2 * pi * Time), turn = cos(2 * pi * Time))
fit <- nlme::lme(follicles ~ wave + turn, d, ~ 1 | Mare, weights = nlme::varIdent(form = ~ 1 | Mare))
same(nlme::fixef(fit), fixef(glmmTMB(follicles ~ wave + turn + (1 | Mare), d, dispformula = ~ Mare, REML = TRUE))$cond, 0.02)
case("df-within-rows", "
data:
  path: ../../../../datasets/Ovary.csv
  derive:
    wave: sin(2 * pi * Time)
    turn: cos(2 * pi * Time)
  factors: [Mare]
models:
  mares: {formula: follicles ~ wave + turn + (1 | Mare), dispersion: ~ Mare}
", "nlme::lme with varIdent, by REML, which gives the slopes 295 df. No df can pass the 308 rows, and the intercept has about the 11 mares'. Errors may be wider than lme's, which take the variances as known.",
  expect("coefficients", COEFFICIENT, lapply(1:3, function(k) list(model = "mares", part = "mean", term = names(nlme::fixef(fit))[k], estimate = nlme::fixef(fit)[[k]],
         std_error = between(sqrt(vcov(fit)[k, k]) * c(0.98, 1.25)), df = if (k == 1) between(8, 12) else between(100, 308))), list(default = c(2e-3, 0))))

# ---- Quadrature, and the expected response of a mixed model ----

set.seed(115)
d <- data.frame(pair = rep(sprintf("p%03d", 1:120), each = 2), trt = c("control", "treated"), noise = round(rnorm(240), 2))
d$y <- rbinom(240, 1, plogis(-2.6 + 0.9 * (d$trt == "treated") + rep(rnorm(120, 0, 2.2), each = 2)))
pairs_data <- d <- local_file("quadrature-pairs", d)
forms <- list(null = y ~ 1 + (1 | pair), trt = y ~ trt + (1 | pair))
fits <- lapply(forms, glmer, data = d, family = binomial, nAGQ = 25)
bernoulli <- function(eta) dbinom(d$y, 1, plogis(eta), log = TRUE)
hand <- maximise(function(p) integrated(bernoulli, p[1] + p[2] * (d$trt == "treated"), p[3], d$pair), c(-2, 1, 2))
same(c(hand$par, hand$loglik), c(fixef(fits$trt), sd_of(fits$trt), logLik(fits$trt)), 0.01)
near <- list(default = c(0.02, 0.002))
pairs_spec <- "
data: data.csv
response: y
family: binomial
models:
  null: ~ 1 + (1 | pair)
  trt: ~ trt + (1 | pair)
means:
  trt: {vary: [trt]}
report: {detail: all}"
case("quadrature-pairs", pairs_spec, "lme4::glmer(nAGQ = 25), and the integral by hand. The means are probabilities averaged over the pairs' effects.",
  ranked(loglik_of(fits), df_of(fits), 240, within = 0.05),
  expect("coefficients", COEFFICIENT, estimates("trt", fixef(fits$trt)), near),
  expect("random", RANDOM, sd_row("trt", "pair", sd_of(fits$trt)), near),
  expect("means", c("model", "trt"), data.frame(model = "trt", trt = levels(d$trt), estimate = mean_probability(cumsum(fixef(fits$trt)), sd_of(fits$trt))), near))
invisible(local_file("key-expectation", d))
case("key-expectation", paste0(pairs_spec, "\nexpectation: typical"), "emmeans(type = 'response') of glmer(nAGQ = 25): the pair's effect is at zero.",
  expect("means", c("model", "trt"), data.frame(model = "trt", trt = levels(d$trt), estimate = summary(emmeans(fits$trt, "trt", type = "response"))$prob), list(default = c(0.05, 0))))

set.seed(113)
d <- data.frame(nest = rep(sprintf("n%02d", 1:70), each = 3), x = round(rnorm(210), 2))
d <- local_file("key-quadrature", transform(d, y = rbinom(210, 1, plogis(-0.6 + 0.7 * x + rep(rnorm(70, 0, 1.6), each = 3)))))
fit <- glmmTMB(y ~ x + (1 | nest), d, binomial)
same(logLik(fit), logLik(glmer(y ~ x + (1 | nest), d, binomial)), 2e-3)
case("key-quadrature", "
data: data.csv
family: binomial
quadrature: 1
models:
  x: y ~ x + (1 | nest)
", "Laplace's approximation, from glmmTMB and lme4::glmer",
  ranked(loglik_of(list(x = fit)), 3, 210, within = 2e-3),
  expect("coefficients", COEFFICIENT, estimates("x", fixef(fit)$cond), list(default = c(2e-3, 0))),
  expect("random", RANDOM, sd_row("x", "nest", attr(VarCorr(fit)$cond$nest, "stddev")), list(default = c(2e-3, 0))))

d <- local_file("fit-of-noise", pairs_data)
fits <- lapply(list(null = y ~ 1 + (1 | pair), noise = y ~ noise + (1 | pair)), glmer, data = d, family = binomial, nAGQ = 25)
score <- sign(fixef(fits$noise)[[2]]) * d$noise
auc <- mean(sign(outer(score[d$y == 1], score[d$y == 0], "-")) + 1) / 2
same(auc, pROC::auc(d$y, predict(fits$noise, re.form = NA), direction = "<", quiet = TRUE))
case("fit-of-noise", "
data: data.csv
family: binomial
models:
  noise: y ~ noise + (1 | pair)
", "A predictor of pure noise earns no credit for the pairs' effects. AUC and Tjur's R2 use the fixed effects; r2_lr's null model keeps (1 | pair).",
  expect("fit", "model", list(list(model = "noise", auc = auc, r2_tjur = between(-0.005, 0.02), r2_lr = 1 - exp(-2 * diff(loglik_of(fits))[[1]] / 240))),
         list(auc = c(0, 1e-4), r2_lr = c(0, 1e-3))))

set.seed(126)
d <- data.frame(id = 1:300, x = round(rnorm(300), 2))
d <- local_file("quadrature-row-effect", transform(d, y = rnbinom(300, mu = exp(-0.7 + 0.4 * x), size = 0.3)))
counts <- function(eta) dpois(d$y, exp(eta), log = TRUE)
hand <- maximise(function(p) integrated(counts, p[1] + p[2] * d$x, p[3], d$id), c(-1.5, 0.4, 1.5))
fit <- glmer(y ~ x + (1 | id), d, poisson, nAGQ = 25)
same(c(hand$par, hand$loglik), c(fixef(fit), sd_of(fit), logLik(fit) + sum(dpois(d$y, d$y, log = TRUE))), 0.01)
negbin <- MASS::glm.nb(y ~ x, d)
stopifnot(logLik(negbin) > hand$loglik + 0.5, logLik(negbin) < logLik(glmmTMB(y ~ x + (1 | id), d, poisson)))
new <- local_file("quadrature-row-effect", data.frame(x = c(-1, 0, 1)), "new.csv")
case("quadrature-row-effect", "
data: data.csv
response: y
models:
  negbin: {formula: ~ x, family: negbin}
  rows: {formula: ~ x + (1 | id), family: poisson}
predict: new.csv
", "The integral by hand, and glmer(nAGQ = 25), whose logLik lacks the saturated model's. Laplace's error alone would put `rows` first. E[y] is exp(eta + sd^2 / 2).",
  ranked(c(negbin = as.numeric(logLik(negbin)), rows = hand$loglik), c(3, 3), 300, within = 0.05),
  expect("coefficients", COEFFICIENT, estimates("rows", setNames(hand$par[1:2], c("(Intercept)", "x"))), near),
  expect("random", RANDOM, sd_row("rows", "id", hand$par[3]), near),
  expect("predictions", c("model", "row"), data.frame(model = "rows", row = 1:3, estimate = exp(hand$par[1] + hand$par[2] * new$x + hand$par[3]^2 / 2)), near))

set.seed(122)
d <- data.frame(id = 1:240, site = rep(sprintf("s%02d", 1:24), each = 10), x = round(rnorm(240), 2))
d <- local_file("quadrature-site-and-row", transform(d, y = rnbinom(240, mu = exp(-0.7 + 0.4 * x + rep(rnorm(24, 0, 0.7), each = 10)), size = 0.35)))
nested <- function(p, step = 0.2) {
  z <- seq(-7, 7, step)
  one_row <- function(eta) log(Reduce(`+`, lapply(z, function(at) dnorm(at) * step * exp(d$y * (eta + p[4] * at) - exp(eta + p[4] * at) - lfactorial(d$y)))))
  integrated(one_row, p[1] + p[2] * d$x, p[3], d$site, 2 * step)
}
hand <- maximise(nested, c(-1.5, 0.4, 0.6, 1.4))
rule <- statmod::gauss.quad.prob(30, "normal")
row_at <- Vectorize(function(y, eta) integrate(function(u) dpois(y, exp(eta + u)) * dnorm(u, 0, hand$par[4]), -12, 12, rel.tol = 1e-8)$value)
rows_at <- sapply(rule$nodes, function(z) row_at(d$y, hand$par[1] + hand$par[2] * d$x + hand$par[3] * z))
same(hand$loglik, sum(log(exp(rowsum(log(rows_at), d$site)) %*% rule$weights)), 5e-3)
negbin <- maximise(function(p) integrated(function(eta) dnbinom(d$y, mu = exp(eta), size = exp(p[4]), log = TRUE), p[1] + p[2] * d$x, p[3], d$site, 0.2), c(-0.7, 0.4, 0.6, -1))
same(negbin$loglik, logLik(glmmTMB(y ~ x + (1 | site), d, nbinom2)), 0.2)
case("quadrature-site-and-row", "
data: data.csv
response: y
models:
  negbin: {formula: ~ x + (1 | site), family: negbin}
  rows: {formula: ~ x + (1 | site) + (1 | id), family: poisson}
", "Both integrals by hand, on a grid and by integrate(). The bounds allow Laplace's approximation for the sites, but not for the rows.",
  expect("ranking", "model", data.frame(model = c("negbin", "rows"), df = 4, loglik = c(negbin$loglik, hand$loglik)), list(loglik = c(0, 0.3))),
  expect("coefficients", COEFFICIENT, estimates("rows", setNames(hand$par[1:2], c("(Intercept)", "x"))), list(default = c(0.02, 0.02))),
  expect("random", RANDOM, sd_row("rows", c("site", "id"), hand$par[3:4]), list(default = c(0, 0.05))))

set.seed(131)
d <- data.frame(site = rep(sprintf("s%02d", 1:12), each = 10), trt = rep(c("burnt", "kept"), each = 60))
d <- local_file("expected-counts", transform(d, y = rpois(120, exp(1.2 + 0.5 * (trt == "kept") + rep(rnorm(12, 0, 0.9), each = 10)))))
fits <- lapply(list(null = y ~ 1 + (1 | site), trt = y ~ trt + (1 | site)), glmmTMB, data = d, family = poisson)
fit <- glmer(y ~ trt + (1 | site), d, poisson, nAGQ = 25)
same(fixef(fit), fixef(fits$trt)$cond, 5e-3)
sites_spec <- "
data: data.csv
response: y
family: poisson
models:
  null: ~ 1 + (1 | site)
  trt: ~ trt + (1 | site)
report: {detail: all}"
case("expected-counts", paste0(sites_spec, "\nmeans:\n  trt: {vary: [trt]}"),
  "glmer(nAGQ = 25); E[y] is exp(eta + sd^2 / 2). The treatment varies only between 12 sites, so its df are near 10.",
  expect("means", c("model", "trt"), data.frame(model = "trt", trt = levels(d$trt), estimate = exp(cumsum(fixef(fit)) + sd_of(fit)^2 / 2)), near),
  expect("coefficients", COEFFICIENT, list(list(model = "trt", part = "mean", term = "trtkept", estimate = fixef(fit)[[2]], df = between(7, 13))), near),
  expect("tests", c("reduced", "full"), list(list(reduced = "null", full = "trt", df = 1, df_denominator = between(7, 13)))),
  expect("terms", c("model", "term"), list(list(model = "trt", term = "trt", df = 1, df_denominator = between(7, 13)))))
invisible(local_file("key-inference", d))
z_table <- function(model, s) cbind(estimates(model, s[, 1]), std_error = s[, 2], p_value = s[, 4], conf_low = s[, 1] - qnorm(0.975) * s[, 2])
ratio <- anova(fits$null, fits$trt)[2, ]
case("key-inference", paste0(sub("report:", "  pooled: {formula: ~ trt, family: negbin}\nreport:", sites_spec), "\ninference: asymptotic"),
  "glmmTMB, anova and MASS::glm.nb: z and chi-square. The bounds allow for quadrature.",
  expect("coefficients", COEFFICIENT, rbind(z_table("trt", coef(summary(fits$trt))$cond), z_table("pooled", coef(summary(MASS::glm.nb(y ~ trt, d))))),
         list(default = c(0.01, 0.005), p_value = c(0.04, 1e-4))),
  expect("tests", c("reduced", "full"), data.frame(reduced = "null", full = "trt", chisq = ratio$Chisq, p_value = ratio$`Pr(>Chisq)`), list(default = c(0.02, 0))),
  expect("terms", c("model", "term"), data.frame(model = "trt", term = "trt", p_value = ratio$`Pr(>Chisq)`, test = "chi-square"), list(default = c(0.02, 0))))
invisible(local_file("key-sample-size-groups", d))
case("key-sample-size-groups", paste0(sites_spec, "\nquadrature: 1\nsample_size: site"), "glmmTMB, with the 12 sites as the n of AICc and BIC",
  ranked(loglik_of(fits), df_of(fits), 12, n = 120))

set.seed(141)
d <- data.frame(habitat = rep(c("bog", "heath", "wood"), each = 80))
d <- local_file("expected-lognormal", transform(d, y = round(exp(rnorm(240, c(bog = 1, heath = 1.5, wood = 2)[habitat], 0.9)), 3)))
fit <- lm(log(y) ~ habitat, d)
typical <- exp(c(tapply(log(d$y), d$habitat, mean)))
factors <- c(exp(sigma(fit)^2 / 2), exp(mean(resid(fit)^2) / 2), mean(exp(resid(fit))))
same(typical * factors[2] / predict(glmmTMB(y ~ habitat, d, lognormal(), dispformula = ~ habitat), data.frame(habitat = names(typical)), type = "response"), 1, 0.12)
invisible(local_file("expected-lognormal", data.frame(habitat = names(typical)), "new.csv"))
grid <- expand.grid(k = 1:3, model = c("lognormal", "logged", "tens", "averaged"), stringsAsFactors = FALSE)
mean_rows <- function(key, values) Map(function(k, model) setNames(list(model, values[k], between(typical[[k]] * factors, margin = 0.01)), c("model", key, "estimate")), grid$k, grid$model)
case("expected-lognormal", "
data: data.csv
models:
  lognormal: {formula: y ~ habitat, family: lognormal}
  logged: log(y) ~ habitat
  tens: log10(y) ~ habitat
means:
  habitat: {vary: [habitat]}
predict: new.csv
report: {detail: all}
", "One model, spelt three ways. E[y] is exp(mu + sigma^2 / 2); the bounds hold either estimate of sigma, and Duan's smearing.",
  expect("means", c("model", "habitat"), mean_rows("habitat", names(typical))),
  expect("predictions", c("model", "row"), mean_rows("row", 1:3)))

# ---- Sample size, frequencies and weights ----

cells <- as.data.frame(UCBAdmissions)
wide <- data.frame(cells[cells$Admit == "Admitted", c("Gender", "Dept")], admitted = cells$Freq[cells$Admit == "Admitted"], rejected = cells$Freq[cells$Admit == "Rejected"])
d <- keep(wide, "../datasets/UCBAdmissions_wide.csv")
sides <- c(gender = "Gender", dept = "Dept", additive = "Gender + Dept", crossed = "Gender * Dept")
fits <- lapply(sides, function(side) glm(paste("cbind(admitted, rejected) ~", side), binomial, d))
people <- cells[rep(seq_len(nrow(cells)), cells$Freq), ]
long <- lapply(sides, function(side) glm(paste("Admit == 'Admitted' ~", side), binomial, people))
same(weights_of(fits, 4526), Weights(sapply(long, AICc)), 1e-6)
admissions_spec <- "
data: ../../../../datasets/UCBAdmissions_wide.csv
response: cbind(admitted, rejected)
family: binomial
models:
  gender: ~ Gender
  dept: ~ Dept
  additive: ~ Gender + Dept"
case("trials-admissions", paste0(admissions_spec, "\n  crossed: ~ Gender * Dept"), "glm. Each delta and weight is that of MuMIn::AICc on the 4,526 people as 0/1 rows.",
  ranked(loglik_of(fits), df_of(fits), 4526, n = 12),
  expect("ranking", "model", data.frame(model = "crossed", rank = 1, status = "ok")))
same(weights_of(fits[1:3], 12), Weights(sapply(fits[1:3], AICc)), 1e-6)
case("key-sample-size-rows", paste0(admissions_spec, "\nsample_size: rows"), "MuMIn::AICc, which counts the 12 rows",
  ranked(loglik_of(fits[1:3]), df_of(fits[1:3]), 12))

d <- local_file("trials-three-doses", data.frame(dose = c(1, 2, 4), dead = c(41, 196, 353), alive = c(359, 204, 47)))
fits <- list(null = glm(cbind(dead, alive) ~ 1, binomial, d), dose = glm(cbind(dead, alive) ~ log(dose), binomial, d), each = glm(cbind(dead, alive) ~ factor(dose), binomial, d))
same(logLik(fits$each), sum(dbinom(d$dead, 400, d$dead / 400, log = TRUE)))
case("trials-three-doses", "
data: data.csv
response: cbind(dead, alive)
family: binomial
models:
  null: ~ 1
  dose: ~ log(dose)
  each: ~ factor(dose)
", "glm, with the 1,200 animals as the n of AICc. Three rows are not too few.",
  ranked(loglik_of(fits), df_of(fits), 1200, n = 3),
  expect("ranking", "model", data.frame(model = c("dose", "each", "null"), rank = 1:3, status = "ok")))

set.seed(151)
long <- data.frame(box = sample(c("new", "old"), 300, TRUE), age = sample(1:4, 300, TRUE, c(8, 4, 2, 1)))
long$eggs <- rpois(300, exp(0.9 + 0.15 * (long$box == "old") + 0.08 * long$age))
d <- local_file("frequencies", aggregate(list(nests = rep(1, 300)), long, sum))
fits <- list(null = lm(eggs ~ 1, long), box = lm(eggs ~ box, long), both = lm(eggs ~ box + age, long))
counted <- glm(eggs ~ box + age, poisson, long)
same(logLik(counted), logLik(glm(eggs ~ box + age, poisson, d, weights = nests)))
f <- drop1(fits$both, test = "F")[-1, ]
box <- as.data.frame(emmeans(fits$both, "box"))
rows <- rbind(ranking_rows(loglik_of(fits), df_of(fits), 300), ranking_rows(c(counts = as.numeric(logLik(counted))), 3, 300))
case("frequencies", "
data: data.csv
response: eggs
frequencies: nests
models:
  null: ~ 1
  box: ~ box
  both: ~ box + age
  counts: {formula: ~ box + age, family: poisson}
means:
  box: {vary: [box]}
report: {detail: all}
", "lm, glm and emmeans on the long table of 300 nests. For the means, age is at the nests' mean, not the rows'.",
  expect("ranking", "model", cbind(rows[names(rows) != "n"], sample_size = 300), count = 4),
  expect("coefficients", COEFFICIENT, t_table("both", fits$both)),
  expect("coefficients", COEFFICIENT, z_table("counts", coef(summary(counted))), list(default = c(1e-3, 1e-6))),
  expect("terms", c("model", "term"), data.frame(model = "both", term = rownames(f), f = f$`F value`, df_denominator = 297, p_value = f$`Pr(>F)`)),
  expect("fit", "model", data.frame(model = "both", sigma = sigma(fits$both), df_residual = 297, r2 = summary(fits$both)$r.squared, r2_adjusted = summary(fits$both)$adj.r.squared)),
  expect("means", c("model", "box"), with(box, data.frame(model = "both", box, estimate = emmean, std_error = SE, conf_low = lower.CL, conf_high = upper.CL))))

set.seed(161)
d <- data.frame(region = rep(c("east", "north", "south", "west"), 15), age = round(rnorm(60), 2), claims = sample(5:80, 60, TRUE))
d <- local_file("gamma-precision-weights", transform(d, cost = round(rgamma(60, 1.5 * claims, 1.5 * claims / exp(2 + 0.2 * age)), 3)))
forms <- list(age = cost ~ age, both = cost ~ age + region)
fits <- lapply(forms, function(form) glm(form, Gamma("log"), d, weights = claims, control = list(epsilon = 1e-12)))
best <- lapply(fits, function(fit) optimize(function(shape) sum(dgamma(d$cost, shape * d$claims, shape * d$claims / fitted(fit), log = TRUE)), c(0.1, 20), maximum = TRUE, tol = 1e-9))
loglik <- sapply(best, `[[`, "objective")
same(loglik, loglik_of(lapply(forms, glmmTMB, data = d, family = Gamma("log"), dispformula = ~ offset(log(claims)))))
f <- anova(fits$age, fits$both, test = "F")[2, ]
f_row <- data.frame(df = 3, df_denominator = 55, f = f$F, p_value = f$`Pr(>F)`)
near <- list(default = c(1e-3, 1e-7))
case("gamma-precision-weights", "
data: data.csv
response: cost
family: gamma
link: log
weights: claims
models:
  age: ~ age
  both: ~ age + region
report: {detail: all}
", "Each row is the mean of `claims` values, so its shape is shape x claims. The likelihood by hand and from glmmTMB; the rest from glm and anova(test = 'F').",
  ranked(loglik, c(3, 6), 60),
  expect("fit", "model", data.frame(model = names(fits), shape = sapply(best, `[[`, "maximum")), near),
  expect("coefficients", COEFFICIENT, t_table("age", fits$age), near),
  expect("tests", c("reduced", "full"), cbind(reduced = "age", full = "both", f_row, chisq = 2 * diff(loglik)), near),
  expect("terms", c("model", "term"), cbind(model = "both", term = "region", f_row), near))

# ---- Tests of terms, and c_hat ----

set.seed(174)
d <- data.frame(plot = rep(c("a", "b", "c", "d"), 50), x = round(rnorm(200), 2))
d <- local_file("quasi-terms", transform(d, y = rnbinom(200, mu = exp(-1.2 + 0.3 * x), size = 0.35)))
fits <- lapply(list(x = y ~ x, plot = y ~ plot, both = y ~ x + plot), glm, family = quasipoisson, data = d, control = list(epsilon = 1e-12))
f <- rbind(anova(fits$x, fits$both, test = "F")[2, ], anova(fits$plot, fits$both, test = "F")[2, ])
same(f$F, car::Anova(fits$both, test.statistic = "F")[c("plot", "x"), "F value"])
f_rows <- data.frame(df = f$Df, df_denominator = 195, f = f$F, p_value = f$`Pr(>F)`)
case("quasi-terms", "
data: data.csv
response: y
family: quasipoisson
models:
  x: ~ x
  plot: ~ plot
  both: ~ x + plot
report: {detail: all}
", "anova(test = 'F') and car::Anova, which divide by Pearson's dispersion; drop1 divides by the deviance.",
  expect("terms", c("model", "term"), cbind(model = "both", term = c("plot", "x"), f_rows), near),
  expect("tests", c("reduced", "full"), cbind(reduced = c("x", "plot"), full = "both", f_rows), near))

set.seed(181)
d <- data.frame(x = round(rnorm(90), 2), z = round(rnorm(90), 2), habitat = rep(letters[1:6], 15))
d <- local_file("c-hat", transform(d, y = rnbinom(90, mu = exp(1.8 + 0.8 * x + 0.15 * z), size = 12)))
fits <- lapply(list(x = y ~ x, both = y ~ x + z, habitat = y ~ habitat), glm, family = poisson, data = d, control = list(epsilon = 1e-12))
c_hat <- sum(resid(fits$both, "pearson")^2) / 87
rows <- ranking_rows(loglik_of(fits) / c_hat, df_of(fits) + 1, 90)
same(rows$AICc, sapply(fits[rows$model], QAICc, chat = c_hat))
case("c-hat", "
data: data.csv
response: y
family: quasipoisson
models:
  x: ~ x
  both: ~ x + z
  habitat: ~ habitat
", "MuMIn::QAICc. No other candidate contains `both` or `habitat`, and `both` has the lesser dispersion, though the fewer parameters.",
  expect("ranking", "model", with(rows, data.frame(model, df, c_hat = c_hat, QAICc = AICc, delta, weight)), near, count = 3))

set.seed(191)
d <- data.frame(depth = round(runif(200, 1, 4), 2), bait = c("fish", "worm"), moon = round(rnorm(200), 2))
d <- local_file("terms-of-every-part", transform(d, y = rbinom(200, 1, plogis(0.8 - moon)) * rpois(200, exp(0.2 + 1.4 * depth - 0.3 * depth^2 + 0.2 * (bait == "worm")))))
inflated <- function(mean, zero) glmmTMB(mean, d, poisson, ziformula = zero)
full <- inflated(y ~ depth + I(depth^2) + bait, ~ moon + bait)
same(logLik(full), logLik(pscl::zeroinfl(y ~ depth + I(depth^2) + bait | moon + bait, d)))
less <- list(inflated(y ~ depth + bait, ~ moon + bait), inflated(y ~ depth + I(depth^2), ~ moon + bait),
             inflated(y ~ depth + I(depth^2) + bait, ~ bait), inflated(y ~ depth + I(depth^2) + bait, ~ moon))
ratio <- 2 * (as.numeric(logLik(full)) - loglik_of(less))
case("terms-of-every-part", "
data: data.csv
family: poisson
models:
  full: {formula: y ~ depth + I(depth^2) + bait, zero_inflation: ~ moon + bait}
report: {detail: all}
", "Likelihood ratios from glmmTMB. `depth` is not dropped beside its square, since that test depends on where depth's zero is.",
  expect("terms", COEFFICIENT, data.frame(model = "full", part = rep(c("mean", "zero"), each = 2), term = c("I(depth^2)", "bait", "moon", "bait"), df = 1, chisq = ratio),
         list(default = c(1e-3, 1e-3)), count = 4),
  expect("terms", c("model", "term"), list(), absent = list(list(model = "full", term = "depth"))))

set.seed(195)
d <- data.frame(trt = rep(c("a", "b"), 15), x = round(rnorm(30), 2))
for (k in 1:6) d[[paste0("y", k)]] <- round(rnorm(30, c(1.4, 0.8, 0.6, 0, 0, 0)[k] * (d$trt == "b") + c(0, 0, 0.5, 0.4, 0, 0)[k] * d$x), 2)
d <- local_file("many-adjusted", d)
rows <- do.call(rbind, lapply(paste0("y", 1:6), function(y) {
  data.frame(response = y, term = c("trt", "x"), p_value = drop1(lm(reformulate(c("trt", "x"), y), d), test = "F")$`Pr(>F)`[-1])
}))
rows$p_adjusted <- ave(rows$p_value, rows$term, FUN = function(p) p.adjust(p, "BH"))
case("many-adjusted", "
data: data.csv
response: [y1, y2, y3, y4, y5, y6]
models:
  full: ~ trt + x
", "drop1 and p.adjust(method = 'BH'), for each term across the six responses", expect("terms", c("response", "term"), rows, count = 12))

# ---- Importance and averages ----

# `b` and `se` have a row for each coefficient and a column for each model, with NA where the model lacks it.
averages <- function(b, se, w, part = "mean") {
  one <- function(kind, b, se, w) {
    w <- w / rowSums(w)
    centre <- rowSums(w * b)
    data.frame(kind = kind, part = part, term = rownames(b), estimate = centre, std_error = sqrt(rowSums(w * (se^2 + (b - centre)^2))))
  }
  present <- !is.na(b); b[!present] <- 0; se[!present] <- 0
  w <- matrix(w, nrow(b), ncol(b), byrow = TRUE)
  rbind(one("full", b, se, w), one("conditional", b, se, w * present))
}
column_of <- function(tables, k, terms) `rownames<-`(sapply(tables, function(s) s[match(terms, rownames(s)), k]), terms)

set.seed(212)
d <- data.frame(x = round(rnorm(150), 2), z = round(rnorm(150), 2))
d <- local_file("average-across-families", transform(d, y = rnbinom(150, mu = exp(1 + 0.4 * x + 0.08 * z), size = 14)))
fits <- list(poisson_x = glm(y ~ x, poisson, d), poisson_xz = glm(y ~ x + z, poisson, d), negbin_x = MASS::glm.nb(y ~ x, d), negbin_null = MASS::glm.nb(y ~ 1, d))
w <- weights_of(fits, 150)
stopifnot(w[["poisson_xz"]] > 0.15, w[["negbin_x"]] == max(w))
tables <- lapply(fits, function(fit) coef(summary(fit)))
rows <- averages(column_of(tables, 1, c("(Intercept)", "x", "z")), column_of(tables, 2, c("(Intercept)", "x", "z")), w)
same(rows$estimate[1:3], coef(model.avg(fits), full = TRUE)[rows$term[1:3]])
case("average-across-families", "
data: data.csv
response: y
models:
  poisson_x: {formula: ~ x, family: poisson}
  poisson_xz: {formula: ~ x + z, family: poisson}
  negbin_x: {formula: ~ x, family: negbin}
  negbin_null: {formula: ~ 1, family: negbin}
", "MuMIn::model.avg over glm and glm.nb, and by hand. The best is a negbin, and only a Poisson holds z.",
  expect("importance", "term", data.frame(term = c("x", "z"), part = "mean", sum_of_weights = c(sum(w[1:3]), w[[2]]), n_models = c(3, 1)), near, count = 2),
  expect("variables", "variable", data.frame(variable = c("x", "z"), sum_of_weights = c(sum(w[1:3]), w[[2]])), near, count = 2),
  expect("averaged", c("kind", "term"), rows, list(default = c(1e-3, 1e-6), std_error = c(0.02, 0)), count = 6))

set.seed(211)
d <- data.frame(x = round(rnorm(220), 2), w = round(rnorm(220), 2))
d <- local_file("average-zero-part", transform(d, y = rbinom(220, 1, plogis(0.6 - 0.3 * x - 0.25 * w)) * rpois(220, exp(1.3 + 0.06 * x))))
fits <- list(neither = inflated(y ~ 1, ~ 1), in_mean = inflated(y ~ x, ~ 1), in_zero = inflated(y ~ 1, ~ x), in_both = inflated(y ~ x, ~ x + w), other = inflated(y ~ 1, ~ w))
w <- weights_of(fits, 220)
part_rows <- function(part, name, terms) {
  tables <- lapply(fits, function(fit) coef(summary(fit))[[name]])
  averages(column_of(tables, 1, terms), column_of(tables, 2, terms), w, part)
}
rows <- rbind(part_rows("mean", "cond", c("(Intercept)", "x")), part_rows("zero", "zi", c("(Intercept)", "x", "w")))
same(rows$estimate[rows$kind == "full"], coef(model.avg(fits), full = TRUE)[c("cond((Int))", "cond(x)", "zi((Int))", "zi(x)", "zi(w)")])
case("average-zero-part", "
data: data.csv
response: y
family: poisson
models:
  neither: {formula: ~ 1, zero_inflation: ~ 1}
  in_mean: {formula: ~ x, zero_inflation: ~ 1}
  in_zero: {formula: ~ 1, zero_inflation: ~ x}
  in_both: {formula: ~ x, zero_inflation: ~ x + w}
  other: {formula: ~ 1, zero_inflation: ~ w}
", "MuMIn::model.avg over glmmTMB, and by hand. `variables` counts a model once, however many parts hold the column.",
  expect("importance", c("part", "term"), data.frame(part = c("mean", "zero", "zero"), term = c("x", "x", "w"), n_models = 2,
         sum_of_weights = c(sum(w[c(2, 4)]), sum(w[3:4]), sum(w[4:5]))), near, count = 3),
  expect("variables", "variable", data.frame(variable = c("x", "w"), sum_of_weights = c(sum(w[2:4]), sum(w[4:5]))), near, count = 2),
  expect("averaged", AVERAGE, rows, list(default = c(2e-3, 1e-4), std_error = c(0.02, 0)), count = 10))

set.seed(222)
d <- data.frame(x = round(runif(120, -2, 2), 2), z = round(rnorm(120), 2))
d <- local_file("average-line-and-smooth", transform(d, y = round(0.8 * x + 0.13 * x^2 + 0.5 * z + rnorm(120), 2)))
fits <- list(line = lm(y ~ x + z, d), curve = gam(y ~ s(x) + z, data = d, method = "REML"))
case("average-line-and-smooth", "
data: data.csv
response: y
models:
  line: ~ x + z
  curve: ~ s(x) + z
", "`curve` has a slope in x but no coefficient for it, so counting a zero would shrink the average. z lies between its estimates from lm and mgcv.",
  expect("averaged", c("kind", "term"), c(lapply(c("full", "conditional"), function(kind) list(kind = kind, term = "x", estimate = NULL, std_error = NULL, conf_low = NULL, p_value = NULL)),
         list(list(kind = "full", term = "z", estimate = between(sapply(fits, function(fit) coef(fit)[["z"]]), margin = 0.005))))),
  expect("variables", "variable", data.frame(variable = c("x", "z"), sum_of_weights = 1), count = 2))

set.seed(237)
d <- data.frame(a = round(rnorm(14), 2), b = round(rnorm(14), 2), g = c("dry", "wet"))
d <- local_file("average-adjusted-se", transform(d, y = round(5 + 0.9 * a + 0.6 * b + 0.9 * (g == "wet") + rnorm(14), 2)))
fits <- get.models(dredge(lm(y ~ a + b + g, d)), TRUE)
w <- weights_of(fits, 14)
average <- model.avg(fits)
rows <- do.call(rbind, lapply(c(TRUE, FALSE), function(full) {
  s <- summary(average)[[if (full) "coefmat.full" else "coefmat.subset"]]
  limits <- confint(average, full = full)[rownames(s), ]
  data.frame(kind = if (full) "full" else "conditional", term = rownames(s), part = "mean", estimate = s[, 1], std_error = s[, 2], adjusted_se = s[, 3],
             statistic = s[, 4], p_value = 2 * pnorm(-s[, 4]), conf_low = limits[, 1], conf_high = limits[, 2])
}))
stopifnot(rows$estimate > 0) # MuMIn's statistic has no sign
tables <- lapply(fits, function(fit) coef(summary(fit)))
widened <- sweep(column_of(tables, 2, rows$term[1:4]), 2, qt(0.975, sapply(fits, df.residual)) / qnorm(0.975), "*")
same(rows$adjusted_se, averages(column_of(tables, 1, rows$term[1:4]), widened, w)$std_error)
same(rows$conf_low, rows$estimate - qnorm(0.975) * rows$adjusted_se)
tail_areas <- function(at) {
  each <- sapply(fits, function(fit) with(predict(fit, at, se.fit = TRUE), c(fit, se.fit, df)))
  limit <- function(p) uniroot(function(x) sum(w * pt((x - each[1, ]) / each[2, ], each[3, ])) - p, c(-50, 50), tol = 1e-10)$root
  data.frame(model = "averaged", estimate = sum(w * each[1, ]), conf_low = limit(0.025), conf_high = limit(0.975))
}
new <- local_file("average-adjusted-se", data.frame(a = c(0, 1.5), b = c(0, -1.5), g = c("dry", "wet")), "new.csv")
predicted <- cbind(rbind(tail_areas(new[1, ]), tail_areas(new[2, ])), row = 1:2)
same(predicted$estimate, predict(average, new))
case("average-adjusted-se", "
data: data.csv
dredge:
  formula: y ~ a + b + g
means:
  g: {vary: [g]}
predict: new.csv
", "MuMIn::model.avg, and by hand. An averaged mean's limits are where the models' weighted t tail areas reach 2.5%.",
  expect("averaged", c("kind", "term"), rows, list(default = c(1e-4, 1e-7)), count = 8),
  expect("predictions", c("model", "row"), predicted, near),
  expect("means", c("model", "g"), do.call(rbind, lapply(levels(d$g), function(g) cbind(tail_areas(data.frame(a = mean(d$a), b = mean(d$b), g = g)), g = g))), near))

set.seed(241)
d <- data.frame(lake = rep(paste0("l", 1:4), each = 10), f = c("a", "b"))
d <- local_file("averaged-limits-z", transform(d, y = round(10 + 2 * (f == "b") + rep(rnorm(4, 0, 1.5), each = 10) + rnorm(40, 0, 0.4), 2)))
own <- as.data.frame(emmeans(lmer(y ~ f + (1 | lake), d), "f", lmer.df = "satterthwaite"))
same(own$lower.CL[1], t.test(tapply(d$y, d$lake, mean) + own$emmean[1] - mean(d$y))$conf.int[1], 0.1)
own <- with(own, data.frame(model = rep(c("f", "averaged"), each = 2), f, estimate = emmean, conf_low = lower.CL, conf_high = upper.CL))
invisible(local_file("averaged-limits-z", data.frame(f = c("a", "b")), "new.csv"))
case("averaged-limits-z", "
data: data.csv
response: y
models:
  null: ~ 1 + (1 | lake)
  f: ~ f + (1 | lake)
means:
  f: {vary: [f]}
predict: new.csv
", "lmerTest and emmeans. One model has all the weight, so the average has its limits, on about 3 df.",
  expect("means", c("model", "f"), own, list(default = c(0.005, 0))),
  expect("predictions", c("model", "row"), cbind(own[-2], row = 1:2), list(default = c(0.005, 0))))

set.seed(274)
d <- data.frame(x = round(runif(50, 0, 10), 1))
d$z <- round(pmin(10, pmax(0, 10 - d$x + rnorm(50, 0, 2.5))), 1)
d <- local_file("averaged-infinite", transform(d, y = round(rgamma(50, 14, 14 / exp(0.2 * x + 0.2 * z)), 3)))
fits <- list(log = glm(y ~ x + z, Gamma("log"), d), inverse = glm(y ~ x + z, Gamma, d))
new <- local_file("averaged-infinite", data.frame(x = c(5, 9), z = c(5, 9)), "new.csv")
stopifnot(predict(fits$inverse, new)[2] < 0, weights_of(fits, 50)[["inverse"]] < 1e-3)
own <- with(predict(fits$log, new[2, ], se.fit = TRUE), exp(fit + c(0, -1, 1) * qt(0.975, 47) * se.fit))
case("averaged-infinite", "
data: data.csv
response: y
models:
  g: {formula: ~ x + z, family: gamma, link: [log, inverse]}
predict: new.csv
", "glm. At row 2 the inverse link, with under 0.1% of the weight, has a negative linear predictor and so no mean. The average is that of the rest.",
  expect("predictions", c("model", "row"), list(list(model = "averaged", row = 2, estimate = own[1], conf_low = own[2], conf_high = own[3]),
         list(model = "g[inverse]", row = 2, estimate = NULL, pred_low = NULL, pred_high = NULL)), list(default = c(0.005, 0))))

# ---- derive ----

set.seed(261)
d <- data.frame(stage = rep(c("adult", "young"), each = 30))
d$mass <- round(rnorm(60, ifelse(d$stage == "adult", 40, 15), 5), 1)
d$age <- round(rnorm(60, ifelse(d$stage == "adult", 6, 1), 0.4), 1)
d <- local_file("derive-with-filter", transform(d, y = round(3 + 0.2 * mass + age + rnorm(60), 2)))
kept <- d[d$stage == "adult", ]
learn <- function(rows) transform(rows, mass_z = (mass - mean(kept$mass)) / sd(kept$mass), age_c = age - mean(kept$age))
fit <- lm(y ~ mass_z + age_c, learn(kept))
same(coef(fit), coef(lm(y ~ scale(mass) + scale(age, scale = FALSE), kept)))
new <- local_file("derive-with-filter", data.frame(mass = c(35, 48), age = c(5.5, 6.5)), "new.csv")
case("derive-with-filter", "
data:
  path: data.csv
  derive:
    mass_z: scale(mass)
    age_c: age - mean(age)
  filter: stage == \"adult\"
models:
  both: y ~ mass_z + age_c
predict: new.csv
", "lm, after filtering and then scaling. New rows are scaled as the kept rows were.",
  expect("coefficients", COEFFICIENT, t_table("both", fit)),
  expect("predictions", c("model", "row"), data.frame(model = "both", row = 1:2, estimate = predict(fit, learn(new)))))

# ---- Smooths ----

smooth_rank <- function(model, fit) {
  list(model = model, loglik = as.numeric(logLik(fit)), df = between(attr(logLik(fit), "df") + c(-0.6, 0.2)))
}
set.seed(271)
d <- data.frame(month = rep(1:12, 10))
d <- local_file("cyclic-period", transform(d, y = round(3 * sin(2 * pi * (month - 0.5) / 12) + cos(4 * pi * month / 12) + rnorm(120, 0, 0.6), 2)))
fit <- gam(y ~ s(month, bs = "cc"), data = d, knots = list(month = c(0.5, 12.5)), method = "REML")
new <- local_file("cyclic-period", data.frame(month = c(0.5, 1, 4, 12, 12.5)), "new.csv")
same(predict(fit, new), predict(lm(y ~ sin(pi * month / 6) + cos(pi * month / 6) + sin(pi * month / 3) + cos(pi * month / 3), d), new), 0.25)
case("cyclic-period", "
data: data.csv
response: y
models:
  stated: ~ s(month, bs = \"cc\", period = 12)
  inferred: ~ s(month, bs = \"cc\")
predict: new.csv
", "mgcv::gam(method = 'REML', knots = list(month = c(0.5, 12.5))). January and December differ.",
  expect("ranking", "model", lapply(c("stated", "inferred"), smooth_rank, fit = fit), list(loglik = c(0, 0.5))),
  expect("predictions", c("model", "row"), data.frame(model = rep(c("stated", "inferred"), each = 5), row = 1:5, estimate = as.vector(predict(fit, new))), list(default = c(0, 0.05))))

set.seed(281)
d <- data.frame(x = round(runif(100), 3), g = rep(sprintf("g%02d", 1:10), 10))
d$y <- round(d$x + 0.5 * sin(3 * pi * d$x) + rnorm(100, 0, 0.6), 2)
for (name in c("smooth-alone", "smooth-beside-mixed")) {
  d <- local_file(name, d)
  fit <- gam(y ~ s(x), data = d, method = "REML")
  same(logLik(fit), sum(dnorm(d$y, fitted(fit), sqrt(mean(resid(fit)^2)), log = TRUE)))
  case(name, paste0("data: data.csv\nresponse: y\nmodels:\n  line: ~ x\n  curve: ~ s(x)", if (name != "smooth-alone") "\n  groups: ~ 1 + (1 | g)"),
    "mgcv::gam(method = 'REML'). smooth-alone and smooth-beside-mixed expect the same numbers, since the other candidates must not matter.",
    expect("ranking", "model", list(c(smooth_rank("curve", fit), rank = 1)), list(loglik = c(0, 0.02))),
    expect("smooths", c("model", "term"), data.frame(model = "curve", term = "s(x)", edf = summary(fit)$edf), list(default = c(0, 0.03))))
}

set.seed(3)
d <- expand.grid(site = paste0("s", 1:25), year = 1995:2020)
by_site <- rnorm(25, 0, 0.6); by_year <- rnorm(26, 0, 0.15); lat <- runif(25, 50, 58)[d$site]; time <- (d$year - 2007) / 13
d$count <- rnbinom(650, mu = exp(2 + by_site[d$site] + by_year[d$year - 1994] - 0.35 * time + 0.3 * sin(3 * time) + 0.08 * time * (lat - 54)), size = 5)
d <- transform(local_file("smooth-reference-df", transform(d, z = round(c(scale(lat)), 3))), season = factor(year))
tested <- sapply(c("ML", "REML"), function(method) {
  summary(gam(count ~ s(year) + s(year, by = z) + s(site, bs = "re") + s(season, bs = "re"), nb(), d, method = method))$s.table[1, ]
})
case("smooth-reference-df", "
data: data.csv
family: negbin
models:
  trend: count ~ s(year) + s(year, by = z) + (1 | site) + (1 | year)
", sprintf("mgcv: by ML edf %.2f, Ref.df %.2f, p %.3f; by REML %.2f, %.2f, %.3f. The reference df is the trace of 2F - FF, which is never under the edf.",
           tested[1, 1], tested[2, 1], tested[4, 1], tested[1, 2], tested[2, 2], tested[4, 2]),
  expect("smooths", c("model", "term"), list(list(model = "trend", term = "s(year)", edf = between(tested[1, ], margin = 0.03),
         reference_df = between(tested[1, 1], 1.2 * tested[2, 2]), p_value = between(tested[4, 2] / 2, 0.05)))))

# ---- Refusals ----

set.seed(301)
d <- data.frame(week = rep(1:10, 6), biomass = round(rlnorm(60, 2, 0.4), 2), catch = rpois(60, 3) * rbinom(60, 1, 0.7))
invisible(local_file("refuse-response-in-dispersion", d[1:2]))
case("refuse-response-in-dispersion", "
data: data.csv
response: biomass
models:
  constant: ~ week
  growing: {formula: ~ week, dispersion: ~ log(biomass)}
", "A variance that depends on the response gives no likelihood, and so cannot be ranked.", refused = "biomass")
invisible(local_file("refuse-response-in-zero-part", d[c(1, 3)]))
case("refuse-response-in-zero-part", "
data: data.csv
family: poisson
models:
  plain: catch ~ week
  inflated: {formula: catch ~ week, zero_inflation: ~ week + log1p(catch)}
", "A probability of zero that depends on the response gives no likelihood.", refused = "catch")

# ---- Measures of fit, and checks ----

set.seed(311)
d <- data.frame(g = rep(sprintf("g%02d", 1:20), each = 20), x = round(rnorm(400), 2))
d <- local_file("zero-inflated-r2", transform(d, y = rbinom(400, 1, 0.4) * rpois(400, exp(4.6 + 0.15 * x + rep(rnorm(20, 0, 0.1), each = 20)))))
fit <- inflated(y ~ x + (1 | g), ~ 1)
zero <- plogis(fixef(fit)$zi[[1]])
shares <- c(var(fixef(fit)$cond[[2]] * d$x), VarCorr(fit)$cond$g[1], log1p((exp(-fixef(fit)$cond[[1]]) + zero) / (1 - zero)))
stopifnot(sum(shares[1:2]) / sum(shares) < 0.06, cor(fitted(fit), d$y)^2 < 0.08)
case("zero-inflated-r2", "
data: data.csv
family: poisson
models:
  inflated: {formula: y ~ x + (1 | g), zero_inflation: ~ 1}
", sprintf("glmmTMB. With the extra zeros in the family's variance, Nakagawa's R2 are %.3f and %.3f; the squared correlation of fitted and observed is %.3f.",
           shares[1] / sum(shares), sum(shares[1:2]) / sum(shares), cor(fitted(fit), d$y)^2),
  expect("fit", "model", list(list(model = "inflated", r2_marginal = between(0.005, 0.1), r2_conditional = between(0.005, 0.1)))))

set.seed(321)
d <- data.frame(t = 1:25, site = rep(sprintf("s%02d", 1:12), each = 25), x = round(rnorm(300), 2))
d <- local_file("series-fixed-site", transform(d, y = round(0.5 * x + rep(rnorm(12), each = 25) + c(replicate(12, arima.sim(list(ar = 0.7), 25))), 2)))
left <- resid(lm(y ~ x + site, d))
lag_one <- cor(left[d$t > 1], left[d$t < 25])
stopifnot(lag_one > 0.45, coef(nlme::gls(y ~ x + site, d, nlme::corAR1(form = ~ t | site))$modelStruct, FALSE) > 0.5)
case("series-fixed-site", "
data: {path: data.csv, time: t}
models:
  fixed: y ~ x + site
", sprintf("Twelve series with AR(1) errors of 0.7. Within sites the residuals' lag-1 correlation is %.2f, whether site is a fixed or a random effect.", lag_one),
  expect("checks", c("model", "check"), data.frame(model = "fixed", check = "autocorrelation", verdict = "fail")))
