# Searches over subsets: other parts, grids, rules, stepwise, and the best subsets without fitting them all.
source("make/common.R")
suppressPackageStartupMessages({library(MASS); library(MuMIn); library(pscl); library(glmmTMB)})
options(na.action = "na.fail")

stored <- function(name) read.csv(file.path("../datasets", paste0(name, ".csv")), stringsAsFactors = TRUE)
simulated <- function(case, data) keep(data, file.path(CASES, case, "data.csv"))
terms_of <- function(formula) attr(terms(formula), "term.labels")
name_of <- function(terms) if (length(terms)) paste(terms, collapse = " + ") else "1"
numbered <- function(which) name_of(paste0("x", which))
agree <- function(a, b, within) stopifnot(length(a) == length(b), max(abs(a - b)) < within)
columns <- function(n, correlation) {
  x <- round(matrix(rnorm(n * nrow(correlation)), n) %*% chol(correlation), 2)
  setNames(as.data.frame(x), paste0("x", seq_len(ncol(x))))
}
alike <- function(p, r) r + diag(1 - r, p)
chained <- function(p, r) r^abs(outer(1:p, 1:p, "-"))
score <- function(loglik, df, n, criterion) {
  -2 * loglik + df * switch(criterion, AIC = 2, AICc = 2 * n / (n - df - 1), BIC = log(n))
}

# A row of TRUE and FALSE for each subset that holds its own margins. The first term changes fastest.
subsets <- function(terms) {
  held <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(terms))))
  colnames(held) <- terms
  for (term in grep(":", terms, value = TRUE)) {
    for (margin in strsplit(term, ":")[[1]]) held <- held[!held[, term] | held[, margin], , drop = FALSE]
  }
  held
}

# Candidates in order. `held` has a column for each term, and `parts` says to which part each belongs.
ordered_set <- function(held, loglik, df, n, criterion = "AICc", parts = rep("mean", ncol(held)), ...) {
  rows <- data.frame(n = n, df = df, loglik = loglik, ...)
  value <- rows[[criterion]] <- score(loglik, df, n, criterion)
  rows$delta <- value - min(value)
  rows$weight <- exp(-rows$delta / 2) / sum(exp(-rows$delta / 2))
  o <- order(value)
  list(rows = cbind(rank = seq_along(o), rows[o, ]), held = held[o, , drop = FALSE], order = o, parts = parts,
       criterion = criterion, clear = pmin(diff(c(-Inf, value[o])), diff(c(value[o], Inf))))
}
fitted_set <- function(held, fits, n, ...) {
  ordered_set(held, sapply(fits, function(fit) c(logLik(fit))), sapply(fits, function(fit) attr(logLik(fit), "df")), n, ...)
}
names_at <- function(set, ranks) vapply(ranks, function(i) name_of(colnames(set$held)[set$held[i, ]]), "")
sums <- function(set) drop(set$rows$weight %*% set$held)

# Keyed by rank. Where two candidates nearly tie, only what they share is compared.
by_rank <- function(set, model = NA, within = 1e-3) {
  rows <- cbind(set$rows, model = model)
  rows[set$clear < 5 * within, setdiff(names(rows), c("rank", "n", set$criterion, "delta"))] <- NA
  expect("ranking", "rank", rows, list(default = c(0, 2 * within), loglik = c(0, within), weight = c(3 * within, 1e-8)), nrow(rows))
}
importance_of <- function(set) {
  rows <- data.frame(part = set$parts, term = colnames(set$held), sum_of_weights = sums(set), n_models = colSums(set$held))
  expect("importance", c("part", "term"), rows, list(default = c(0, 1e-3)))
}
variables_of <- function(set) {
  uses <- lapply(colnames(set$held), function(term) all.vars(str2lang(term)))
  variables <- unique(unlist(uses))
  total <- sapply(variables, function(v) sum(set$rows$weight[rowSums(set$held[, sapply(uses, is.element, el = v), drop = FALSE]) > 0]))
  expect("variables", "variable", data.frame(variable = variables, sum_of_weights = total), list(default = c(0, 1e-3)))
}
# `prefixes` maps each part to the start of MuMIn's names for its coefficients.
averaged_of <- function(average, prefixes = c(mean = ""), sign = c(mean = 1, zero = 1, dispersion = 1)) {
  rows <- do.call(rbind, lapply(c("full", "conditional"), function(kind) {
    table <- coefTable(average, full = kind == "full", adjust.se = FALSE)
    do.call(rbind, lapply(names(prefixes), function(part) {
      own <- table[startsWith(rownames(table), prefixes[part]), , drop = FALSE]
      data.frame(kind, part, term = substring(rownames(own), nchar(prefixes[part]) + 1), estimate = sign[[part]] * own[, 1], std_error = own[, 2])
    }))
  }))
  expect("averaged", c("kind", "part", "term"), rows, list(estimate = c(2e-3, 2e-4), std_error = c(0.01, 1e-5)))
}

# Every subset of the mean with every subset of one other part.
two_parts <- function(mean, other) {
  a <- subsets(mean)
  b <- subsets(other)
  pairs <- expand.grid(seq_len(nrow(a)), seq_len(nrow(b)))
  list(held = cbind(a[pairs[[1]], , drop = FALSE], b[pairs[[2]], , drop = FALSE]),
       mean = apply(a, 1, function(h) name_of(mean[h]))[pairs[[1]]], other = apply(b, 1, function(h) name_of(other[h]))[pairs[[2]]])
}
# The names that the docs spell out: some terms in the mean, and at most one in the zero part.
zero_names <- function(each, set) {
  ifelse(each$other == "1", each$mean,
         ifelse(each$mean == "1" | grepl("[+]", each$other), NA, sprintf("%s + zero(%s)", each$mean, each$other)))[set$order]
}

# Stepwise search written out, which must take the same steps as `stepped`, the result of MASS::stepAIC.
stepwise <- function(stepped, fit, terms, direction, criterion, n, fixed = NULL) {
  value <- function(held) {
    loglik <- logLik(fit(terms[held]))
    c(df = attr(loglik, "df"), loglik = c(loglik), value = score(c(loglik), attr(loglik, "df"), n, criterion))
  }
  pieces <- strsplit(terms, ":")
  needs <- outer(seq_along(terms), seq_along(terms), Vectorize(function(i, j) i != j && all(pieces[[j]] %in% pieces[[i]])))
  held <- direction != "forward" | terms %in% fixed
  path <- list(list(change = NA, model = name_of(terms[held]), value = value(held)))
  repeat {
    drops <- held & !terms %in% fixed & colSums(needs[held, , drop = FALSE]) == 0 & direction != "forward"
    adds <- !held & rowSums(needs[, !held, drop = FALSE]) == 0 & direction != "backward"
    moves <- which(drops | adds)
    tried <- cbind(path[[length(path)]]$value, do.call(cbind, lapply(moves, function(j) value(replace(held, j, !held[j])))))
    o <- order(tried["value", ])
    stopifnot(length(o) == 1 || diff(tried["value", o[1:2]]) > 1e-4) # no step hangs on a tie
    if (o[1] == 1) break
    j <- moves[o[1] - 1]
    held[j] <- !held[j]
    path[[length(path) + 1]] <- list(change = paste(if (held[j]) "+" else "-", terms[j]), model = name_of(terms[held]), value = tried[, o[1]])
  }
  values <- sapply(path, `[[`, "value")
  changes <- sapply(path, `[[`, "change")
  plain <- function(x) lapply(strsplit(as.character(x[-1]), "[ :]"), sort)
  stopifnot(identical(plain(changes), plain(stepped$anova$Step)))
  agree(diff(values["value", ]), diff(stepped$anova$AIC), 1e-4)
  message(paste(changes[-1], collapse = "  "))
  steps <- lapply(seq_along(path), function(i) {
    spellings <- unique(c(changes[i], sub("^(.) (.*):(.*)$", "\\1 \\3:\\2", changes[i])))
    change <- if (i > 1) list(change = if (length(spellings) > 1) list(one_of = spellings) else spellings)
    c(list(step = i - 1), change, model = path[[i]]$model, setNames(list(values[["value", i]]), criterion))
  })
  rows <- ranking_rows(setNames(values["loglik", ], sapply(path, `[[`, "model")), values["df", ], n, criterion)
  rows <- cbind(rows[c("model", "n", "df", "loglik", criterion, "delta")], rank = seq_along(path))
  list(expect("steps", "step", steps, list(default = c(0, 4e-4)), length(path)),
       expect("ranking", "model", rows, list(default = c(0, 4e-4)), length(path)))
}
step_case <- function(case, spec, source, tables) do.call(write_case, c(list(case, spec, source), tables))

# What `search: best` must give, from a set in order. `ends` are the ranks of the null and the global model.
best_tables <- function(set, keep, ends, importance = sums(set), within = 2e-4, allowed = 0.02) {
  shown <- unique(c(1:min(40, keep), (keep - 9):keep, ends))
  rows <- cbind(model = names_at(set, shown), set$rows[shown, ])
  rows$rank[shown > keep | set$clear[shown] < 5 * within] <- NA
  rows$weight[shown > keep] <- NA
  stopifnot(diff(set$rows$delta[keep + 0:1]) > 5 * within)
  absent <- lapply(names_at(set, setdiff(keep + 1:5, ends)), function(model) list(model = model))
  tolerance <- list(default = c(0, 2 * within), loglik = c(0, within), weight = c(0.1, 0))
  list(expect("ranking", "model", rows, tolerance, length(union(1:keep, ends)), absent),
       expect("ranking", "rank", set$rows[1:keep, c("rank", set$criterion)], tolerance["default"]),
       expect("importance", "term", lapply(seq_along(importance), function(j) {
         list(term = colnames(set$held)[j], sum_of_weights = importance[[j]], mc_error = list(min = 0, max = 0.02))
       }), list(default = c(0, allowed))))
}
ends_of <- function(set) c(which.min(rowSums(set$held)), which.max(rowSums(set$held)))
top_error <- function(set, keep, importance = sums(set)) {
  w <- exp(-set$rows$delta[1:keep] / 2)
  sprintf("Sums of weights over the kept subsets alone would be wrong by up to %.2f.", max(abs(w %*% set$held[1:keep, ] / sum(w) - importance)))
}

# Least squares for every subset at once, by elimination, with the full average of the slopes under AICc weights.
all_linear <- function(x, y) {
  a <- matrix(crossprod(scale(cbind(x, y), scale = FALSE)), 1)
  slopes <- list()
  for (r in (ncol(x) + 1):2) {
    rest <- a[, c(matrix(seq_len(r * r), r)[-1, -1]), drop = FALSE]
    slope <- a[, 2:r, drop = FALSE] / a[, 1]
    a <- rbind(rest, rest - a[, rep(2:r, r - 1), drop = FALSE] * slope[, rep(seq_len(r - 1), each = r - 1), drop = FALSE])
    slopes <- c(list(slope), slopes)
  }
  held <- subsets(names(x))
  n <- length(y)
  set <- ordered_set(held, -n / 2 * (log(2 * pi * a[, 1] / n) + 1), rowSums(held) + 2, n)
  total <- cbind(set$rows$weight[order(set$order)]) # then each slope times the weight, last term first
  for (slope in slopes) {
    without <- seq_len(nrow(slope))
    with <- total[-without, , drop = FALSE]
    own <- with[, 1] * slope[, ncol(slope)] - rowSums(with[, -1, drop = FALSE] * slope[, -ncol(slope), drop = FALSE])
    total <- with + total[without, , drop = FALSE]
    total <- cbind(total[, 1], own, total[, -1, drop = FALSE])
  }
  c(set, list(average = unname(total[1, -1])))
}

# Newton's method for every subset of a GLM with its canonical link.
all_glm <- function(global, held, criterion = "AICc") {
  x <- model.matrix(global)
  y <- global$y
  family <- global$family
  information <- solve(vcov(global))
  target <- information %*% coef(global)
  each <- apply(held, 1, function(h) {
    j <- c(TRUE, h)[attr(x, "assign") + 1]
    own <- x[, j, drop = FALSE]
    b <- solve(information[j, j], target[j])
    repeat {
      mu <- family$linkinv(drop(own %*% b))
      gradient <- crossprod(own, y - mu)
      step <- solve(crossprod(own * sqrt(family$variance(mu))), gradient)
      if (sum(step * gradient) < 1e-7) break
      b <- b + step
    }
    c(-family$aic(y, rep(1, length(y)), mu, rep(1, length(y))) / 2, sum(j))
  })
  set <- ordered_set(held, each[1, ], each[2, ], length(y), criterion)
  agree(sapply(names_at(set, 1:10), function(terms) logLik(glm(paste("y ~", terms), family, global$data))), set$rows$loglik[1:10], 1e-6)
  set
}

# The best subsets by leaps, then the null and the global model; and sums of weights by a long Gibbs run.
by_leaps <- function(d, keep, sweeps = 12000) {
  x <- as.matrix(d[names(d) != "y"])
  n <- nrow(x)
  p <- ncol(x)
  found <- leaps::regsubsets(x, d$y, nbest = keep + 5, nvmax = p, really.big = TRUE)
  a <- crossprod(scale(cbind(x, d$y), scale = FALSE))
  loglik <- function(rss) -n / 2 * (log(2 * pi * rss / n) + 1)
  at <- which(found$ress < 1e30, arr.ind = TRUE) # read directly, since summary() takes minutes; a size counts the intercept
  held <- t(mapply(function(size, i) (1:p + 1) %in% found$lopt[choose(size, 2) + 1:size, i], at[, 1], at[, 2]))
  colnames(held) <- colnames(x)
  set <- ordered_set(held, loglik(found$ress[at]), rowSums(held) + 2, n)
  set$rows$weight <- NA
  agree(sapply(names_at(set, c(1:5, keep)), function(terms) logLik(lm(paste("y ~", terms), d))), set$rows$loglik[c(1:5, keep)], 1e-6)
  penalty <- score(0, 0:p + 2, n, "AICc")
  inside <- logical(p)
  total <- numeric(p)
  for (sweep in seq_len(sweeps + 100)) for (j in seq_len(p)) {
    way <- if (inside[j]) -1 else 1
    k <- sum(inside) + 1
    flip <- plogis(-(n * log1p(-a[j, p + 1]^2 / a[j, j] / a[p + 1, p + 1]) + penalty[k + way] - penalty[k]) / 2)
    if (sweep > 100) total[j] <- total[j] + if (inside[j]) 1 - flip else flip
    if (runif(1) < flip) {
      v <- a[, j]
      a <- a - tcrossprod(v) / v[j]
      a[, j] <- a[j, ] <- way * v / v[j]
      a[j, j] <- -1 / v[j]
      inside[j] <- !inside[j]
    }
  }
  c(set, list(importance = total / sweeps))
}

# ---- Other parts, grids and rules

d <- stored("bioChemists")
each <- two_parts(c("fem", "mar", "kid5", "ment"), c("fem", "kid5", "ment"))
fits <- Map(function(m, z) do.call("zeroinfl", list(as.formula(paste("art ~", m, "|", z)), quote(d), reltol = 1e-14)), each$mean, each$other)
set <- fitted_set(each$held, fits, nrow(d), parts = rep(c("mean", "zero"), c(4, 3)))
whole <- dredge(zeroinfl(art ~ fem + mar + kid5 + ment | fem + kid5 + ment, d, reltol = 1e-14))
agree(whole$AICc, set$rows$AICc, 1e-5)
agree(c(sw(whole))[paste0(rep(c("count_", "zero_"), c(4, 3)), colnames(set$held))], sums(set), 1e-5)
write_case("search/zero_part", "
data: ../../../../datasets/bioChemists.csv
dredge:
  formula: art ~ fem + mar + kid5 + ment
  family: poisson
  zero_inflation: ~ fem + kid5 + ment
  vary: [mean, zero]
inference: asymptotic
validate: false
", "MuMIn dredge, sw and model.avg on pscl::zeroinfl. Every subset keeps the zero part's intercept.",
  by_rank(set, zero_names(each, set)), importance_of(set), variables_of(set), averaged_of(model.avg(whole), c(mean = "count_", zero = "zero_")))

d <- stored("Salamanders")
each <- two_parts(c("mined", "cover", "DOY"), c("Wtemp", "DOY"))
fits <- Map(function(m, s) glmmTMB(as.formula(paste("count ~", m, "+ (1 | site)")), d, nbinom2, dispformula = as.formula(paste("~", s))),
            each$mean, each$other)
stopifnot(sapply(fits, function(fit) fit$sdr$pdHess))
set <- fitted_set(each$held, fits, nrow(d), parts = rep(c("mean", "dispersion"), c(3, 2)))
agree(sort(sapply(fits, AICc)), set$rows$AICc, 1e-6)
write_case("search/dispersion_part", "
data: ../../../../datasets/Salamanders.csv
dredge:
  formula: count ~ mined + cover + DOY + (1 | site)
  family: negbin
  dispersion: ~ Wtemp + DOY
  vary: [mean, dispersion]
quadrature: 1
inference: asymptotic
validate: false
", "glmmTMB (nbinom2) for each subset of the mean with each of the dispersion, and MuMIn's AICc.",
  by_rank(set, ifelse(each$other == "1", each$mean, NA)[set$order]), importance_of(set), variables_of(set))

set.seed(502)
d <- cbind(columns(140, alike(2, 0.3)), soil = sample(c("clay", "loam", "sand"), 140, TRUE))
d <- simulated("search/family_grid", cbind(d, y = rnbinom(140, mu = exp(1.3 + 0.12 * d$x1 + 0.2 * (d$soil == "sand")), size = 14)))
held <- subsets(c("x1", "soil", "x2", "x1:soil"))
right <- apply(held, 1, function(h) name_of(colnames(held)[h]))
formulas <- lapply(paste("y ~", right), as.formula)
fits <- c(lapply(formulas, function(f) do.call("glm", list(f, quote(poisson), quote(d)))),
          lapply(formulas, function(f) do.call("glm.nb", list(f, quote(d), control = quote(glm.control(1e-11, 100))))))
family <- rep(c("poisson", "negbin"), each = nrow(held))
set <- fitted_set(rbind(held, held), fits, nrow(d), family = family)
agree(sort(c(dredge(glm(y ~ x1 * soil + x2, poisson, d))$AICc, dredge(glm.nb(y ~ x1 * soil + x2, d))$AICc)), set$rows$AICc, 1e-4)
message("negbin holds ", sum(set$rows$weight[set$rows$family == "negbin"]))
averaged <- averaged_of(model.avg(fits))
averaged$rows <- lapply(averaged$rows, function(row) replace(row, "term", sub("^(soil.*):x1$", "x1:\\1", row$term)))
write_case("search/family_grid", "
data: data.csv
dredge:
  formula: y ~ x1 * soil + x2
  family: [poisson, negbin]
inference: asymptotic
validate: false
", "MuMIn dredge on glm and on glm.nb, ranked and averaged as one set. Simulated so that both families hold weight.",
  by_rank(set, ifelse(grepl("[+]", c(right, right)), NA, sprintf("%s [%s]", right, family))[set$order]), importance_of(set), variables_of(set), averaged)

d <- stored("UScrime")
held <- subsets(c("M", "Ed", "Po1", "Po2", "U1", "U2", "Ineq"))
held <- held[with(as.data.frame(held), xor(Po1, Po2) & (U2 | !U1)), ]
set <- fitted_set(held, apply(held, 1, function(h) lm(reformulate(colnames(held)[h], "y"), d)), nrow(d))
whole <- dredge(lm(y ~ M + Ed + Po1 + Po2 + U1 + U2 + Ineq, d), subset = (Po1 | Po2) & !(Po1 & Po2) & dc(U2, U1))
agree(whole$AICc, set$rows$AICc, 1e-6)
spec <- "
data: ../../../../datasets/UScrime.csv
dredge:
  formula: y ~ M + Ed + Po1 + Po2 + U1 + U2 + Ineq
  rule: (Po1 | Po2) & !(Po1 & Po2) & dc(U2, U1)
validate: false
"
write_case("search/rule", spec, "MuMIn dredge with the rule as its `subset`. The rule shuts out the null and the global model.",
           by_rank(set, names_at(set, seq_len(nrow(held))), 2e-4), importance_of(set), averaged_of(model.avg(whole)))
write_case("search/rule_unknown_term", sub("dc(U2, U1)", "dc(U2, GDP)", spec, fixed = TRUE),
           "GDP is a column of the data, but no term of the formula.", refused = "GDP")

# ---- Stepwise

d <- stored("birthwt")
global <- low ~ age + lwt + factor(race) + smoke + ht + ui + ftv + ptl + age:lwt + age:smoke + smoke:ui + factor(race):smoke + lwt:smoke + lwt:ftv
step_case("search/step_backward", paste0("
data: ../../../../datasets/birthwt.csv
family: binomial
dredge:
  formula: ", deparse1(global), "
  search: stepwise
  direction: backward
rank: {criterion: AIC}
validate: false
"), "MASS::stepAIC on glm. A main effect can leave only after its interactions.",
  stepwise(stepAIC(glm(global, binomial, d), direction = "backward", trace = 0),
           function(terms) glm(paste("low ~", name_of(terms)), binomial, d), terms_of(global), "backward", "AIC", nrow(d)))

d <- stored("bioChemists")
global <- art ~ (fem + mar + kid5 + phd + ment)^2
step_case("search/step_forward_bic", "
data: ../../../../datasets/bioChemists.csv
family: poisson
dredge:
  formula: art ~ (fem + mar + kid5 + phd + ment)^2
  search: stepwise
  direction: forward
rank: {criterion: BIC}
validate: false
", "MASS::stepAIC with k = log(n), from the null model. The global model is not on the path, and so is not ranked.",
  stepwise(stepAIC(glm(art ~ 1, poisson, d), global, direction = "forward", k = log(nrow(d)), trace = 0),
           function(terms) glm(paste("art ~", name_of(terms)), poisson, d), terms_of(global), "forward", "BIC", nrow(d)))

global <- as.formula(paste("y ~ soil + burnt +", numbered(1:24), "+ soil:x1 + burnt:x2 + x3:x4 + soil:burnt"))
for (seed in 1:50) { # the first data on which a term comes back
  set.seed(seed)
  d <- cbind(columns(200, chained(24, 0.7)), soil = sample(c("clay", "loam", "sand"), 200, TRUE), burnt = sample(c("no", "yes"), 200, TRUE))
  d$y <- round(with(d, 0.5 * x1 * (soil == "sand") + 0.4 * x2 - 0.3 * x6 + 0.25 * x11 + 0.2 * x17 + 0.4 * (burnt == "yes")) + rnorm(200), 2)
  stepped <- stepAIC(lm(global, d), direction = "both", trace = 0)
  if (any(startsWith(as.character(stepped$anova$Step), "+"))) break
}
d <- simulated("search/step_both_thirty", d)
step_case("search/step_both_thirty", paste0("
data: data.csv
dredge:
  formula: ", deparse1(global), "
  search: stepwise
  direction: both
rank: {criterion: AIC}
validate: false
"), "MASS::stepAIC on lm, 30 terms; one that was dropped comes back. AIC is that of AIC(), which is a constant away from the one that stepAIC prints.",
  stepwise(stepped, function(terms) lm(paste("y ~", name_of(terms)), d), terms_of(global), "both", "AIC", nrow(d)))

# ---- The best subsets

ESTIMATED <- "weight and sum_of_weights are those of fitting every subset, and may be estimated."

set.seed(511)
d <- columns(300, alike(20, 0.3))
d$x20 <- round(d$x19 + rnorm(300, sd = 0.25), 2) # a pair that matters only together
d <- simulated("search/best_gaussian", cbind(d, y = round(with(d, 0.4 * x1 - 0.3 * x2 + 0.2 * x3 + 0.15 * x4 - 0.1 * x5 + 0.7 * (x19 - x20)) + rnorm(300), 2)))
set <- all_linear(d[1:20], d$y)
agree(by_leaps(d, 200, sweeps = 1)$rows$AICc[1:200], set$rows$AICc[1:200], 1e-6)
room <- 0.03 * abs(set$average / sums(set)) + 0.03 * sqrt(diag(vcov(lm(y ~ ., d))))[-1]
averaged <- lapply(1:20, function(j) list(kind = "full", term = names(d)[j], estimate = list(min = set$average[j] - room[[j]], max = set$average[j] + room[[j]])))
step_case("search/best_gaussian", paste0("
data: data.csv
dredge:
  formula: y ~ ", numbered(1:20), "
  search: best
  keep: 200
validate: false
"), paste("Least squares on all 1,048,576 subsets; leaps gives the same best 200.", ESTIMATED, top_error(set, 200)),
  c(best_tables(set, 200, ends_of(set)), list(expect("averaged", c("kind", "term"), averaged))))

set.seed(512)
d <- cbind(columns(250, alike(10, 0.3)), soil = sample(c("clay", "loam", "peat", "sand"), 250, TRUE), burnt = sample(c("no", "yes"), 250, TRUE))
d$y <- rpois(250, with(d, exp(0.8 + 0.25 * x1 * (soil == "sand") + 0.15 * (burnt == "yes") + 0.12 * x3 * x4 + 0.2 * x5 - 0.1 * x6)))
d <- simulated("search/best_poisson", d)
global <- as.formula(paste("y ~ soil + burnt +", numbered(1:10), "+ soil:x1 + burnt:x2 + soil:burnt + x3:x4 + x1:x2 + burnt:x3"))
set <- all_glm(glm(global, poisson, d), subsets(terms_of(global)))
step_case("search/best_poisson", paste0("
data: data.csv
family: poisson
dredge:
  formula: ", deparse1(global), "
  search: best
  keep: 100
validate: false
"), paste("Newton's method on all", nrow(set$held), "subsets of 18 terms that hold their margins; glm agrees on the best.", ESTIMATED, top_error(set, 100)),
  best_tables(set, 100, ends_of(set)))

set.seed(513)
d <- cbind(columns(300, alike(12, 0.3)), site = sprintf("s%02d", rep(1:30, each = 10)))
d$x4 <- round(rep(rnorm(30), each = 10), 2) # measured once at each site
d$y <- rpois(300, with(d, exp(0.7 + 0.25 * x1 - 0.15 * x2 + 0.08 * x3 + 0.2 * x4 + rep(rnorm(30, sd = 0.5), each = 10))))
d <- simulated("search/best_mixed", d)
laplace <- function(x, start) { # a Poisson model with a random intercept; the last parameter is its log sd
  totals <- colSums(matrix(d$y, 10))
  u <- numeric(30)
  slope <- NULL
  value <- function(theta) {
    eta <- drop(x %*% theta[-length(theta)])
    precision <- exp(-2 * theta[length(theta)])
    m <- .colSums(exp(eta), 10, 30)
    repeat {
      a <- m * exp(u)
      h <- a + precision
      step <- (totals - a - u * precision) / h
      if (max(abs(step)) < 1e-10) break
      u <<- u + step / (1 + abs(step))
    }
    slope <<- -c(crossprod(x, d$y - exp(eta) * rep((a + a / h * (1 - a / h) / 2) / m, each = 10)),
                 sum(u^2 * precision - 1 - (a * u / h - 1) * precision / h))
    -sum(d$y * eta) - sum(totals * u - a - u^2 * precision / 2 - log(h / precision) / 2)
  }
  fit <- optim(start, value, function(theta) slope, method = "L-BFGS-B", control = list(parscale = c(0.1, rep(0.04, ncol(x) - 1), 0.15), factr = 1e4))
  list(loglik = -fit$value - sum(lfactorial(d$y)), estimate = fit$par)
}
x <- cbind(1, as.matrix(d[1:12]))
start <- laplace(x, c(0.7, numeric(12), -0.7))$estimate
held <- subsets(names(d)[1:12])
set <- ordered_set(held, apply(held, 1, function(h) laplace(x[, c(TRUE, h), drop = FALSE], start[c(TRUE, h, TRUE)])$loglik), rowSums(held) + 2, nrow(d))
some <- c(1:3, 50, ends_of(set))
agree(sapply(names_at(set, some), function(terms) logLik(glmmTMB(as.formula(paste("y ~", terms, "+ (1 | site)")), d, poisson))), set$rows$loglik[some], 1e-4)
step_case("search/best_mixed", paste0("
data: data.csv
family: poisson
dredge:
  formula: y ~ ", numbered(1:12), " + (1 | site)
  search: best
  keep: 50
quadrature: 1
validate: false
"), paste("Laplace's likelihood, written out, for all 4,096 subsets; glmmTMB agrees on those tried.", ESTIMATED, top_error(set, 50)),
  best_tables(set, 50, ends_of(set), within = 1e-3))

set.seed(514)
d <- columns(500, alike(40, 0.3))
d <- simulated("search/best_forty", cbind(d, y = round(drop(as.matrix(d[seq(3, 38, 5)]) %*% c(0.4, -0.35, 0.3, -0.25, 0.2, -0.15, 0.12, 0.1)) + rnorm(500), 2)))
set <- by_leaps(d, 1000)
step_case("search/best_forty", paste0("
data: data.csv
dredge:
  formula: y ~ ", numbered(1:40), "
  keep: 1000
validate: false
"), paste("leaps::regsubsets, exhaustive. 40 terms are past the limit, so the search is `best` unasked.",
          "sum_of_weights is over all subsets, from 12,000 Gibbs sweeps, and is good to about 0.005.", top_error(set, 1000, set$importance)),
  best_tables(set, 1000, ends_of(set), set$importance, within = 2e-5, allowed = 0.025))
