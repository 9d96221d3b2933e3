# Questions to a model: anova, contrasts, letters, slopes, solve, standardise, predict and covariance.
source("make/common.R")
source("make/question_tables.R")

# ---- anova
quine <- dataset("quine", "MASS")
for (type in 2:3) {
  question(paste0("anova_type", type), sprintf("
data: ../../../../datasets/quine.csv
anova: %d
models:
  linear: log(Days + 1) ~ Eth * Age + Sex * Lrn
  counts: {formula: Days ~ Eth * Sex * Lrn + Age, family: poisson}
  often: {formula: I(Days > 10) ~ Eth * Age + Sex, family: binomial}
report: {detail: all}
", type), sprintf("car::Anova(type = %d) on an unbalanced design, with contr.sum: F for the linear model, and the likelihood ratio for
    the others. `coefficients` keeps its baseline coding.", type),
    anova_table("linear", log(Days + 1) ~ Eth * Age + Sex * Lrn, gaussian(), quine, type),
    anova_table("counts", Days ~ Eth * Sex * Lrn + Age, poisson(), quine, type),
    anova_table("often", I(Days > 10) ~ Eth * Age + Sex, binomial(), quine, type),
    coefficients_table("linear", lm(log(Days + 1) ~ Eth * Age + Sex * Lrn, quine)))
}

oats <- dataset("oats", "MASS")
lost <- subset(oats, !(B %in% c("I", "IV") & V == "Victory" & N != "0.2cwt") & !(B == "III" & N == "0.6cwt"))
question("anova_split_plot", '
data:
  path: ../../../../datasets/oats.csv
  filter: !(B %in% c("I", "IV") & V == "Victory" & N != "0.2cwt") & !(B == "III" & N == "0.6cwt")
anova: 3
models:
  split: Y ~ V * N + (1 | B/V)
', "lmerTest::anova by REML, on a split plot that has lost nine subplots. Varieties are tested between whole plots, and nitrogen within
  them. The denominator df may be 15% from Satterthwaite's, and the p-values follow.",
  mixed_anova_table("split", Y ~ V * N + (1 | B / V), lost, 3))

# ---- Contrasts
chicks <- dataset("chickwts", "datasets")
feeds <- levels(chicks$feed)
fit <- lm(weight ~ feed, chicks)
grid <- emmeans(fit, "feed")
question("contrasts_control", "
data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  first: {vary: [feed], contrasts: control}
  soy: {vary: [feed], contrasts: control, control: soybean}
", "emmeans::contrast(\"trt.vs.ctrl\") on groups of unequal size. P-values and limits are those of the multivariate t, from mvtnorm::pmvt.",
  contrast_table("fed", "first", grid, contrast(grid, "trt.vs.ctrl"), against(feeds), "dunnett"),
  contrast_table("fed", "soy", grid, contrast(grid, "trt.vs.ctrl", ref = "soybean"), against(feeds, "soybean"), "dunnett"))

adjusts <- c("tukey", "none", "holm", "bonferroni", "fdr")
do.call(question, c(list("contrasts_adjust", paste0("
data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
", paste0(sprintf("  by_%s: {vary: [feed], contrasts: pairwise, adjust: %s}\n", adjusts, adjusts), collapse = ""),
  "  control_holm: {vary: [feed], contrasts: control, adjust: holm}\n"),
  "emmeans::contrast under each adjustment, and p.adjust. Limits under holm and fdr are not compared."),
  lapply(adjusts, function(adjust) contrast_table("fed", paste0("by_", adjust), grid, pairs(grid), pairwise(feeds), adjust)),
  list(contrast_table("fed", "control_holm", grid, contrast(grid, "trt.vs.ctrl"), against(feeds), "holm"))))

question("refuse_unknown_control", "
data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  soy: {vary: [feed], contrasts: control, control: soyabean}
", "A control that is no level: name it, and the level that was meant.", refused = c("soyabean", "soybean"))

question("refuse_weights_length", "
data: ../../../../datasets/chickwts.csv
models:
  fed: weight ~ feed
means:
  planned: {vary: [feed], contrasts: {milk_v_rest: [1, -0.25, -0.25, -0.25, -0.25]}}
", "Five weights for six levels: name the contrast, and the column whose levels it must match.", refused = c("milk_v_rest", "feed"))

chicks$feed <- factor(chicks$feed, c("horsebean", "linseed", "soybean", "meatmeal", "casein", "sunflower"))
fit <- lm(weight ~ feed, chicks)
grid <- emmeans(fit, "feed")
shown <- letters_table("fed", "feeds", grid, "feed")
stopifnot(sapply(shown$rows, `[[`, "letters") == multcomp::cld(multcomp::glht(fit, multcomp::mcp(feed = "Tukey")))$mcletters$Letters)
question("letters", "
data:
  path: ../../../../datasets/chickwts.csv
  factors: {feed: [horsebean, linseed, soybean, meatmeal, casein, sunflower]}
models:
  fed: weight ~ feed
means:
  feeds: {vary: [feed], contrasts: pairwise}
  unadjusted: {vary: [feed], contrasts: pairwise, adjust: none}
", "multcomp::cld, of emmeans and of glht. The levels are in the order of their means, and `a` goes to the first. Letters follow the
  p-values as adjusted.", shown, letters_table("fed", "unadjusted", grid, "feed", "none"), means_table("fed", "feeds", grid, "feed"))

looms <- dataset("warpbreaks", "datasets")
looms$tension <- factor(looms$tension, c("L", "M", "H"))
steps <- levels(looms$tension)
fit <- lm(breaks ~ wool * tension, looms)
grid <- emmeans(fit, "tension")
by_wool <- emmeans(fit, "tension", by = "wool")
candidates <- list(crossed = fit, tension = lm(breaks ~ tension, looms), wool = lm(breaks ~ wool, looms))
weight <- MuMIn::Weights(sapply(candidates, MuMIn::AICc))
cells <- expand.grid(wool = c("A", "B"), tension = steps)
averaged <- tapply(sapply(candidates, predict, cells) %*% as.numeric(weight), cells$tension, mean)
same(averaged, tapply(predict(MuMIn::model.avg(candidates), cells), cells$tension, mean))
question("contrasts_consecutive", "
data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
models:
  crossed: ~ wool * tension
  tension: ~ tension
  wool: ~ wool
means:
  steps: {vary: [tension], contrasts: consecutive}
  each_wool: {vary: [tension], within: [wool], contrasts: consecutive, adjust: holm}
", "emmeans::contrast(\"consec\"), in the declared order, adjusted within each wool. The contrasts of `averaged` are differences of the
  means that the AICc weights give; the model without tension counts as no difference.",
  contrast_table("crossed", "steps", grid, contrast(grid, "consec"), consecutive(steps), "dunnett"),
  contrast_table("crossed", "each_wool", by_wool, contrast(by_wool, "consec"), consecutive(steps), "holm", "wool"),
  expect("contrasts", c("model", "name", "contrast"),
         data.frame(model = "averaged", name = "steps", contrast = rownames(consecutive(steps)), estimate = as.numeric(diff(averaged))), EXACT))

planned <- rbind(low_v_rest = c(1, -0.5, -0.5), trend = c(-1, 0, 1), bend = c(1, -2, 1))
counts <- glm(breaks ~ wool * tension, poisson, looms, control = TIGHT)
logs <- emmeans(counts, "tension")
question("contrasts_custom", "
data:
  path: ../../../../datasets/warpbreaks.csv
  factors: {tension: [L, M, H]}
response: breaks
models:
  linear: ~ wool * tension
  counts: {formula: ~ wool * tension, family: poisson}
means:
  planned:
    vary: [tension]
    contrasts: {low_v_rest: [1, -0.5, -0.5], trend: [-1, 0, 1], bend: [1, -2, 1]}
  each_wool:
    vary: [tension]
    within: [wool]
    contrasts: {low_v_rest: [1, -0.5, -0.5], trend: [-1, 0, 1], bend: [1, -2, 1]}
    adjust: bonferroni
report: {detail: all}
", "emmeans::contrast with a list of weights. They follow the declared order of the levels, apply on the link scale, and are not rescaled.",
  contrast_table("linear", "planned", grid, contrast(grid, as.data.frame(t(planned))), planned, "none"),
  contrast_table("linear", "each_wool", by_wool, contrast(by_wool, as.data.frame(t(planned))), planned, "bonferroni", "wool"),
  contrast_table("counts", "planned", logs, contrast(logs, as.data.frame(t(planned))), planned, "none"))

set.seed(401)
d <- expand.grid(visit = 1:3, period = c("before", "after"), site = sprintf("S%02d", 1:16))
d$site_type <- ifelse(as.integer(d$site) <= 10, "control", "impact")
d$mayflies <- rpois(96, exp(2.4 + rnorm(16, 0, 0.35)[d$site] + 0.15 * (d$period == "after") - 0.6 * (d$period == "after" & d$site_type == "impact")))
d <- beside("contrasts_baci", "streams.csv", d[-sample(96, 9), ])
d$period <- factor(d$period, c("before", "after"))
baci <- function(model, fit, tolerance) {
  grid <- emmeans(fit, c("period", "site_type"))
  table <- contrast_table(model, "baci", grid, contrast(grid, interaction = "pairwise"), crossed(c("before", "after"), c("control", "impact")),
                          "none", ratio = TRUE, tolerance = tolerance)
  same(table$rows[[1]]$estimate, coef(summary(fit))["periodafter:site_typeimpact", 1])
  table
}
mixed <- lme4::glmer(mayflies ~ period * site_type + (1 | site), d, poisson, lme4::glmerControl("bobyqa"))
other <- glmmTMB::glmmTMB(mayflies ~ period * site_type + (1 | site), d, poisson)
same(coef(summary(mixed))[4, 1:2], coef(summary(other))$cond[4, 1:2], 2e-3)
question("contrasts_baci", "
data:
  path: streams.csv
  factors: {period: [before, after]}
response: mayflies
family: poisson
inference: asymptotic
quadrature: 1
expectation: typical
models:
  pooled: ~ period * site_type
  sites: ~ period * site_type + (1 | site)
means:
  baci: {vary: [period, site_type], contrasts: interaction}
report: {detail: all}
", "emmeans::contrast(interaction = \"pairwise\") of glm and glmer, on simulated counts. The ratio is after over before at impact sites,
  divided by the same at control sites.",
  baci("pooled", glm(mayflies ~ period * site_type, poisson, d, control = TIGHT), EXACT),
  baci("sites", mixed, list(default = c(1e-2, 1e-4), estimate = c(1e-3, 0), ratio = c(1e-3, 0), p_value = c(0.3, 1e-9))))

# ---- Slopes
jobs <- na.omit(dataset("Prestige", "carData"))
fit <- glm(prestige ~ education * type + log(income), gaussian, jobs)
types <- levels(jobs$type)
schooling <- emtrends(fit, "type", "education")
earning <- emtrends(fit, "income", "income", at = list(income = c(3000, 6000, 12000)), delta.var = 1e-3)
question("slopes", "
data: ../../../../datasets/Prestige.csv
models:
  typed: prestige ~ education * type + log(income)
means:
  schooling: {slope: education, vary: [type], contrasts: pairwise}
  earning: {slope: income, at: {income: [3000, 6000, 12000]}}
", "emmeans::emtrends. The slope of income is for each dollar, not for each unit of its log; emtrends was given a small step.",
  slopes_table("typed", "schooling", schooling, "type", fit, data.frame(type = types, education = 10, income = 5000), "education"),
  contrast_table("typed", "schooling", schooling, pairs(schooling), pairwise(types), "tukey"),
  slopes_table("typed", "earning", earning, "income", fit, data.frame(type = "bc", education = 10, income = c(3000, 6000, 12000)), "income",
               list(default = c(5e-3, 0), df = c(0, 1e-6))))

# ---- solve
girls <- dataset("menarche", "MASS")
rows <- lapply(c("logit", "probit"), function(link) {
  fit <- glm(cbind(Menarche, Total - Menarche) ~ Age, binomial(link), girls, control = TIGHT)
  solution_rows(list(model = link, name = "onset"), fit, 1:2, c(0.1, 0.5, 0.9), fit, data.frame(Age = 13), "Age")
})
LIMITS <- "The limits may be Wald's or Fieller's."
question("solve_age", "
data: ../../../../datasets/menarche.csv
response: cbind(Menarche, Total - Menarche)
family: binomial
models:
  logit: ~ Age
  probit: {formula: ~ Age, link: probit}
means:
  onset: {solve: {for: Age, equals: [0.1, 0.5, 0.9]}}
report: {detail: all}
", paste("MASS::dose.p.", LIMITS), expect("solutions", c("model", "name", "equals"), do.call(c, rows), EXACT))

set.seed(402)
d <- expand.grid(dose = 2^(0:6), sex = c("female", "male"), batch = 1:2)
d$treated <- sample(24:32, 28, TRUE)
d$dead <- rbinom(28, d$treated, plogis(ifelse(d$sex == "male", -2.7 + 1.25 * log2(d$dose), -3 + 0.9 * log2(d$dose))))
d <- beside("solve_log_dose", "moths.csv", d)
fit <- glm(cbind(dead, treated - dead) ~ sex * log2(dose), binomial, d, control = TIGHT)
lines <- update(fit, . ~ 0 + sex / log2(dose))
rows <- lapply(1:2, function(i) {
  sex <- levels(d$sex)[i]
  solution_rows(list(model = "lines", name = "lethal", sex = sex), lines, c(i, i + 2), c(0.5, 0.9), fit, data.frame(sex, dose = 1), "dose", function(x) 2^x)
})
question("solve_log_dose", "
data: moths.csv
family: binomial
models:
  lines: cbind(dead, treated - dead) ~ sex * log2(dose)
means:
  lethal: {vary: [sex], solve: {for: dose, equals: [0.5, 0.9]}}
", paste("MASS::dose.p on simulated trials, taken from log2 back to doses, with the standard error by the delta method.", LIMITS),
  expect("solutions", c("model", "name", "sex", "equals"), do.call(c, rows), EXACT))

# ---- standardise
air <- na.omit(dataset("airquality", "datasets"))
raw <- lm(Ozone ~ Temp * Wind + Solar.R, air)
fit <- update(raw, data = standardised(air, c("Temp", "Wind", "Solar.R")))
same(coef(fit)[c("Solar.R", "Temp:Wind")], coef(raw)[c("Solar.R", "Temp:Wind")] * c(sd(air$Solar.R), sd(air$Temp) * sd(air$Wind)))
new <- beside("standardise_sd", "days.csv", data.frame(Temp = c(62, 80, 93), Wind = c(14, 9.5, 4), Solar.R = c(60, 200, 280)))
question("standardise_sd", "
data: ../../../../datasets/airquality.csv
standardise: sd
models:
  weather: Ozone ~ Temp * Wind + Solar.R
means:
  heat: {at: {Temp: [65, 80, 95], Wind: 8}}
predict: days.csv
", "lm on predictors scaled over the 111 complete rows of 153. The interaction is the product of the scaled columns, and the response is
  untouched. The likelihood, means and predictions are those of lm on the raw columns.",
  coefficients_table("weather", fit), expect("ranking", "model", list(list(model = "weather", n = 111, df = 6, loglik = c(logLik(raw))))),
  means_table("weather", "heat", emmeans(raw, "Temp", at = list(Temp = c(65, 80, 95), Wind = 8)), "Temp"),
  expect("predictions", c("model", "row"), data.frame(model = "weather", row = 1:3, estimate = predict(raw, new)), EXACT))

births <- dataset("birthwt", "MASS")
births$race <- factor(births$race)
raw <- glm(low ~ lwt * smoke + age + race, binomial, births, control = TIGHT)
fit <- update(raw, data = standardised(births, c("lwt", "smoke", "age"), 2))
same(coef(fit)[c("age", "lwt:smoke", "race2")], coef(raw)[c("age", "lwt:smoke", "race2")] * c(2 * sd(births$age), 2 * sd(births$lwt), 1))
question("standardise_two_sd", "
data:
  path: ../../../../datasets/birthwt.csv
  factors: [race]
standardise: two_sd
family: binomial
models:
  risk: low ~ lwt * smoke + age + race
means:
  mothers: {vary: [smoke], at: {lwt: [100, 150]}}
", "glm with age and lwt centred and divided by two standard deviations. smoke, of 0s and 1s, is only centred, and the factor is left
  alone. The means are those of emmeans on the raw columns.",
  coefficients_table("risk", fit), means_table("risk", "mothers", emmeans(raw, c("smoke", "lwt"), at = list(lwt = c(100, 150))), c("smoke", "lwt")))

jobs <- dataset("Prestige", "carData")
question("partial_sd", "
data: ../../../../datasets/Prestige.csv
dredge:
  formula: prestige ~ education + income + women + census
average: {standardise: partial_sd}
", "MuMIn::model.avg(beta = \"partial.sd\") of all 16 subsets. Its factor is sqrt((n - 1) / n), where its help and Bring (1994) have
  sqrt((n - 1) / (n - p)); the bounds hold both. Each model's own coefficients stay in the data's units.",
  partial_sd_table(lm(prestige ~ education + income + women + census, jobs, na.action = na.fail)),
  coefficients_table("education + income", lm(prestige ~ education + income, jobs)))

# ---- at, predict, covariance and the limits of standard deviations
cars <- dataset("cars", "datasets")
fit <- lm(dist ~ poly(speed, 2), cars)
speeds <- seq(5, 25, 2.5)
grid <- emmeans(fit, "speed", at = list(speed = speeds))
same(predict(grid), predict(fit, data.frame(speed = speeds)))
question("at_seq", '
data: ../../../../datasets/cars.csv
models:
  curve: dist ~ poly(speed, 2)
means:
  braking: {at: {speed: "seq(5, 25, 2.5)"}}
', "emmeans and predict.lm, at nine speeds that include both ends.", means_table("curve", "braking", grid, "speed"))

sleep <- dataset("sleepstudy", "lme4")
sleep$Subject <- factor(sleep$Subject)
fit <- lme4::lmer(Reaction ~ Days + (Days | Subject), sleep, control = lme4::lmerControl("bobyqa"))
other <- nlme::lme(Reaction ~ Days, sleep, ~ Days | Subject)
new <- beside("predict_known_groups", "shifts.csv", data.frame(shift = c("early", "late", "night", "late", "early"), Subject = c(372, 308, 335, 309, 308), Days = c(0, 9, 4.5, 7, 2)))
same(predict(fit, new), predict(other, new), 1e-5)
question("predict_known_groups", "
data: ../../../../datasets/sleepstudy.csv
models:
  slopes: Reaction ~ Days + (Days | Subject)
predict: {path: shifts.csv, keep: [shift, Subject, Days], groups: known}
", "predict.merMod and predict.lme by REML, with each subject's own intercept and slope. `shift` is in no model, and is only carried along.",
  expect("predictions", c("model", "row"), data.frame(model = "slopes", row = 1:5, new, estimate = predict(fit, new)), EXACT))

profiled <- suppressMessages(confint(fit, c(".sig01", ".sig03")))
logged <- as.matrix(nlme::intervals(other, which = "var-cov")$reStruct$Subject[1:2, c("lower", "upper")])
sds <- attr(lme4::VarCorr(fit)$Subject, "stddev")
question("random_limits", "
data: ../../../../datasets/sleepstudy.csv
models:
  slopes: Reaction ~ Days + (Days | Subject)
", "lmer by REML. The bounds hold both lme4's profile limits and nlme's Wald limits for the log, with about a tenth to spare.",
  expect("random", c("model", "group_factor", "kind", "term"),
         lapply(1:2, function(i) sd_row("slopes", "Subject", names(sds)[i], sds[[i]], rbind(profiled[i, ], logged[i, ]))), list(default = c(1e-3, 0))))

papers <- dataset("bioChemists", "pscl")
linear <- lm(phd ~ fem * kid5, papers)
same(vcov(linear), sigma(linear)^2 * solve(crossprod(model.matrix(linear))))
zeros <- glmmTMB::glmmTMB(art ~ fem + scale(ment), papers, poisson, ziformula = ~ scale(ment))
other <- pscl::zeroinfl(art ~ fem + scale(ment) | scale(ment), papers, reltol = 1e-14)
same(vcov(zeros, full = TRUE), vcov(other), 1e-3)
question("covariance", "
data: ../../../../datasets/bioChemists.csv
models:
  linear: phd ~ fem * kid5
  zeros: {formula: art ~ fem + scale(ment), family: poisson, zero_inflation: ~ scale(ment)}
report: {detail: all}
", "vcov of lm, and of glmmTMB and pscl::zeroinfl, across both parts.", covariance_table("linear", vcov(linear), names(coef(linear))),
  covariance_table("zeros", vcov(zeros, full = TRUE), c("(Intercept)", "femWomen", "scale(ment)", "(Intercept)", "scale(ment)"),
                   rep(c("mean", "zero"), 3:2), 5e-3))
