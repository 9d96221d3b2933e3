# Expected tables for questions to a model. Each takes its numbers from the usual R package, and stops unless
# a calculation from the design matrix gives them too.
suppressMessages(library(emmeans))
emm_options(msg.interaction = FALSE, lmer.df = "satterthwaite")
TIGHT <- glm.control(epsilon = 1e-12, maxit = 200)
EXACT <- list(default = c(2e-4, 1e-6), p_value = c(5e-3, 1e-9))

same <- function(a, b, tolerance = 1e-6) stopifnot(isTRUE(all.equal(as.numeric(a), as.numeric(b), tolerance = tolerance)))

dataset <- function(name, package) {
  path <- file.path("../datasets", paste0(name, ".csv"))
  if (file.exists(path)) read.csv(path, check.names = FALSE, stringsAsFactors = TRUE) else packaged(name, package)
}
beside <- function(case, file, data) keep(data, file.path(CASES, "questions", case, file))
question <- function(case, spec, source, ..., refused = NULL) {
  write_case(file.path("questions", case), paste0(spec, "validate: false"), gsub("\\s+", " ", source), ..., refused = refused)
}

# Bounds that hold every one of several fair answers, with room to spare.
spanning <- function(values, room) list(min = min(values) - room, max = max(values) + room)
as_rows <- function(frame) lapply(seq_len(nrow(frame)), function(i) as.list(frame[i, , drop = FALSE]))
design <- function(fit, new) {
  shape <- delete.response(terms(fit))
  model.matrix(shape, model.frame(shape, new, xlev = fit$xlevels))
}
summed <- function(formula, data) {
  factors <- Filter(function(v) is.factor(data[[v]]), all.vars(lme4::nobars(formula)[[3]]))
  sapply(factors, function(v) "contr.sum", simplify = FALSE)
}

# ---- anova: car::Anova, and the same from deviances of submatrices.
anova_table <- function(model, formula, family, data, type) {
  fit <- glm(formula, family, data, control = TIGHT, contrasts = summed(formula, data))
  estimated <- !family$family %in% c("poisson", "binomial")
  found <- car::Anova(fit, type = type, test.statistic = if (estimated) "F" else "LR")
  labels <- attr(terms(fit), "term.labels")
  found <- found[labels, ]
  x <- model.matrix(fit)
  without <- function(terms) {
    glm.fit(x[, !attr(x, "assign") %in% terms, drop = FALSE], fit$y, fit$prior.weights, offset = fit$offset, family = family, control = TIGHT)$deviance
  }
  parts <- strsplit(labels, ":")
  gain <- sapply(seq_along(labels), function(i) {
    above <- if (type == 2) setdiff(which(sapply(parts, function(p) all(parts[[i]] %in% p))), i)
    without(c(i, above)) - without(above)
  })
  rows <- data.frame(model, term = labels, df = found$Df)
  if (estimated) {
    rows <- cbind(rows, df_denominator = fit$df.residual, statistic = found[[3]], p_value = found[[4]], test = "F")
    same(rows$statistic, gain / rows$df / (sum(residuals(fit, "pearson")^2) / fit$df.residual))
  } else {
    rows <- cbind(rows, statistic = found[[1]], p_value = found[[3]], test = "chi-square")
    same(rows$statistic, gain)
  }
  expect("anova", c("model", "term"), rows, EXACT)
}

# lmerTest's F, and car's Wald statistic over its df. They are equal for type 3, and close for type 2.
mixed_anova_table <- function(model, formula, data, type) {
  fit <- lmerTest::lmer(formula, data, contrasts = summed(formula, data), control = lme4::lmerControl("bobyqa"))
  stopifnot(!lme4::isSingular(fit))
  found <- anova(fit, type = type)
  wald <- car::Anova(fit, type = type)[rownames(found), ]
  same(found$`F value`, wald$Chisq / wald$Df, if (type == 3) 1e-6 else 0.02)
  expect("anova", c("model", "term"), lapply(seq_len(nrow(found)), function(i) {
    f <- c(found$`F value`[i], wald$Chisq[i] / wald$Df[i]) %o% c(0.998, 1.002)
    df <- found$DenDF[i] * c(0.85, 1.15)
    list(model = model, term = rownames(found)[i], df = found$NumDF[i], df_denominator = spanning(df, 0), statistic = spanning(f, 0),
         p_value = spanning(outer(f, df, function(f, df) pf(f, found$NumDF[i], df, lower.tail = FALSE)), 1e-12), test = "F")
  }))
}

# ---- Contrasts. `weights` has a named row for each contrast, and a column for each mean of one family.
difference <- function(levels, plus, minus) {
  weights <- t(mapply(function(a, b) (levels == a) - (levels == b), plus, minus))
  `rownames<-`(weights, paste(plus, "-", minus))
}
pairwise <- function(levels) difference(levels, combn(levels, 2)[1, ], combn(levels, 2)[2, ])
against <- function(levels, control = levels[1]) difference(levels, setdiff(levels, control), control)
consecutive <- function(levels) difference(levels, levels[-1], levels[-length(levels)])
crossed <- function(first, second) {
  a <- pairwise(first)
  b <- pairwise(second)
  `rownames<-`(kronecker(b, a), c(outer(rownames(a), rownames(b), sprintf, fmt = "(%s) - (%s)")))
}

# P(every |t| < q). emmeans draws too few points for a reference, so it only confirms this.
all_within <- function(q, correlation, df) {
  k <- nrow(correlation)
  set.seed(1)
  mvtnorm::pmvt(rep(-q, k), rep(q, k), df = if (is.finite(df)) round(df) else 0, corr = correlation,
                algorithm = mvtnorm::GenzBretz(maxpts = 3e5, abseps = 1e-5))[1]
}

# `asked` is emmeans::contrast on `grid`. Limits are left out under holm and fdr, which define none.
contrast_table <- function(model, name, grid, asked, weights, adjust, within = NULL, ratio = FALSE, level = 0.95, tolerance = EXACT) {
  set.seed(1)
  s <- as.data.frame(summary(asked, adjust = sub("dunnett", "mvt", adjust), infer = TRUE, type = "link", level = level))
  last <- ncol(s)
  rows <- data.frame(model, name, contrast = rownames(weights), s[within], estimate = s[[last - 6]], std_error = s$SE, df = s$df,
                     statistic = s[[last - 1]], p_value = s$p.value, conf_low = s[[last - 3]], conf_high = s[[last - 2]], adjust)
  k <- nrow(weights)
  for (family in seq_len(nrow(rows) / k)) {
    i <- (family - 1) * k + seq_len(k)
    j <- (family - 1) * ncol(weights) + seq_len(ncol(weights))
    covariance <- weights %*% vcov(grid)[j, j] %*% t(weights)
    estimate <- drop(weights %*% predict(grid, type = "link")[j])
    error <- sqrt(diag(covariance))
    size <- abs(estimate / error)
    df <- rows$df[i[1]]
    same(rows$estimate[i], estimate)
    same(rows$std_error[i], error)
    p <- switch(adjust, tukey = ptukey(size * sqrt(2), ncol(weights), df, lower.tail = FALSE),
                dunnett = 1 - sapply(size, all_within, cov2cor(covariance), df), p.adjust(2 * pt(-size, df), adjust))
    stopifnot(abs(p - rows$p_value[i]) < if (adjust == "dunnett") 2e-3 else 1e-7)
    if (adjust == "dunnett") {
      q <- uniroot(function(q) all_within(q, cov2cor(covariance), df) - level, qt(1 - (1 - level) / c(2, 2 * k), df), tol = 1e-4)$root
      same((rows$conf_high[i] - estimate) / error, rep(q, k), 5e-3)
      rows[i, c("p_value", "conf_low", "conf_high")] <- cbind(p, estimate - q * error, estimate + q * error)
      tolerance$p_value <- c(0.02, 5e-4)
      tolerance$conf_low <- tolerance$conf_high <- c(0, 0.015 * max(rows$std_error))
      tolerance$ratio_low <- tolerance$ratio_high <- tolerance$conf_low[2:1]
    }
  }
  if (ratio) rows[c("ratio", "ratio_low", "ratio_high")] <- exp(rows[c("estimate", "conf_low", "conf_high")])
  if (adjust %in% c("holm", "fdr")) rows[c("conf_low", "conf_high", "ratio_low", "ratio_high")] <- NULL
  if (k == 1 && adjust != "none") rows$adjust <- NULL
  rows$df[!is.finite(rows$df)] <- NA
  expect("contrasts", c("model", "name", "contrast", within), rows, tolerance)
}

means_table <- function(model, name, grid, keys) {
  s <- as.data.frame(confint(grid, type = "response"))
  last <- ncol(s)
  expect("means", c("model", "name", keys),
         data.frame(model, name, s[keys], estimate = s[[last - 4]], std_error = s$SE, conf_low = s[[last - 1]], conf_high = s[[last]]), EXACT)
}

# The levels are in the order of their means, so `a` goes both to the first level and to the lowest mean.
letters_table <- function(model, name, grid, variable, adjust = "tukey", within = NULL) {
  s <- as.data.frame(multcomp::cld(grid, Letters = letters, adjust = adjust))
  rows <- data.frame(model, name, s[c(variable, within)], letters = gsub(" ", "", s$.group))
  k <- nlevels(s[[variable]])
  stopifnot(as.integer(s[[variable]]) == seq_len(k))
  p <- matrix(summary(pairs(grid), adjust = adjust)$p.value, choose(k, 2))
  stopifnot(abs(log(p / 0.05)) > 0.05)
  for (family in seq_len(ncol(p))) {
    own <- strsplit(rows$letters[(family - 1) * k + seq_len(k)], "")
    stopifnot(combn(k, 2, function(ij) any(own[[ij[1]]] %in% own[[ij[2]]])) == (p[, family] > 0.05))
    for (letter in unique(unlist(own))) stopifnot(diff(which(sapply(own, is.element, el = letter))) == 1) # runs, so the display is unique
  }
  expect("means", c("model", "name", variable, within), rows)
}

# `new` holds the other predictors, one row for each slope. The hand value is a central difference.
slopes_table <- function(model, name, trends, keys, fit, new, variable, tolerance = EXACT) {
  s <- as.data.frame(summary(trends, infer = TRUE))
  last <- ncol(s)
  h <- 1e-5 * sd(fit$data[[variable]], na.rm = TRUE)
  moved <- function(by) design(fit, replace(new, variable, new[[variable]] + by))
  l <- (moved(h) - moved(-h)) / (2 * h)
  same(s[[last - 6]], l %*% coef(fit), 2e-5)
  same(s$SE, sqrt(diag(l %*% vcov(fit) %*% t(l))), 2e-5)
  expect("slopes", c("model", "name", keys),
         data.frame(model, name, s[keys], estimate = s[[last - 6]], std_error = s$SE, df = ifelse(is.finite(s$df), s$df, NA),
                    p_value = s$p.value, conf_low = s[[last - 3]], conf_high = s[[last - 2]]), tolerance)
}

# ---- solve. `line` is a fit in which coefficients `cf` are one group's intercept and slope, for MASS::dose.p.
# `back` takes the fitted scale to the data's units. `fit` is the spec's model and `new` that group's row; the root
# and its delta-method error are found again from them. The limits may be Wald's on either scale, or Fieller's.
solution_rows <- function(labels, line, cf, equals, fit, new, variable, back = identity) {
  lapply(equals, function(p) {
    found <- MASS::dose.p(line, cf, p)
    at <- found[[1]]
    error <- attr(found, "SE")[[1]]
    estimate <- back(at)
    std_error <- error * (back(at + 1e-6) - back(at - 1e-6)) / 2e-6
    row <- function(x) design(fit, replace(new, variable, x))
    gap <- function(x) drop(row(x) %*% coef(fit)) - family(fit)$linkfun(p)
    spread <- function(x) sqrt(drop(row(x) %*% vcov(fit) %*% t(row(x))))
    same(uniroot(gap, back(at + c(-5, 5) * error), tol = 1e-10)$root, estimate)
    same(spread(estimate) / abs((gap(estimate * 1.00001) - gap(estimate * 0.99999)) / (2e-5 * estimate)), std_error, 1e-5)
    q <- if (family(fit)$family %in% c("binomial", "poisson")) qnorm(0.975) else qt(0.975, fit$df.residual)
    limit <- function(side) {
      fieller <- uniroot(function(x) abs(gap(x)) - q * spread(x), back(at + side * c(0, 8) * error), tol = 1e-10)$root
      spanning(c(estimate + side * q * std_error, back(at + side * q * error), fieller), 0.03 * std_error)
    }
    c(labels, list(equals = p, estimate = estimate, std_error = std_error, conf_low = limit(-1), conf_high = limit(1)))
  })
}

coefficients_table <- function(model, fit, tolerance = EXACT) {
  s <- coef(summary(fit))
  expect("coefficients", c("model", "term"), data.frame(model, term = rownames(s), estimate = s[, 1], std_error = s[, 2]), tolerance)
}

# Numeric predictors centred and divided by `times` standard deviations; a 0/1 column is only centred.
standardised <- function(data, columns, times = 1) {
  for (v in columns) data[[v]] <- (data[[v]] - mean(data[[v]])) / if (all(data[[v]] %in% 0:1)) 1 else times * sd(data[[v]])
  data
}

# Bring's (1994) partial standard deviation is sd * sqrt((n - 1) / (n - p) / VIF), for p predictors. So says MuMIn's help,
# but version 1.48.4 calculates it with p = 0. The bounds hold both.
partial_sd_table <- function(global) {
  fits <- MuMIn::get.models(suppressMessages(MuMIn::dredge(global)), TRUE)
  average <- MuMIn::model.avg(fits, beta = "partial.sd")
  terms <- names(coef(global))[-1]
  n <- nobs(global)
  weight <- exp((MuMIn::AICc(fits[[1]]) - sapply(fits, MuMIn::AICc)) / 2)
  by_hand <- function(term, kind, count) {
    s <- sapply(fits, function(fit) {
      own <- names(coef(fit))[-1]
      if (!term %in% own) return(c(0, 0))
      inflation <- diag(solve(cov2cor(vcov(fit)[own, own, drop = FALSE])))[[match(term, own)]]
      coef(summary(fit))[term, 1:2] * sd(model.matrix(fit)[, term]) * sqrt((n - 1) / (n - count * length(own)) / inflation)
    })
    w <- proportions(weight * (kind == "full" | s[2, ] > 0))
    c(sum(w * s[1, ]), sqrt(sum(w * (s[2, ]^2 + (s[1, ] - sum(w * s[1, ]))^2))))
  }
  cells <- expand.grid(term = terms, kind = c("full", "conditional"), stringsAsFactors = FALSE)
  expect("averaged", c("kind", "term"), Map(function(term, kind) {
    found <- MuMIn::coefTable(average, full = kind == "full", adjust.se = FALSE)[term, 1:2]
    same(found, by_hand(term, kind, FALSE))
    both <- cbind(found, by_hand(term, kind, TRUE))
    list(kind = kind, term = term, estimate = spanning(both[1, ], 1e-3 * found[[2]]), std_error = spanning(both[2, ], 1e-3 * found[[2]]))
  }, cells$term, cells$kind))
}

# Each pair is listed once, with the earlier coefficient under `term`. A cell may be off by a share of its two errors' product.
covariance_table <- function(model, covariance, term, part = "mean", share = 1e-4) {
  part <- rep_len(part, length(term))
  pairs <- which(upper.tri(covariance, diag = TRUE), arr.ind = TRUE)
  expect("covariance", c("model", "part", "term", "other_part", "other_term"), lapply(seq_len(nrow(pairs)), function(k) {
    i <- pairs[k, 1]
    j <- pairs[k, 2]
    list(model = model, part = part[i], term = term[i], other_part = part[j], other_term = term[j],
         estimate = spanning(covariance[i, j], share * sqrt(covariance[i, i] * covariance[j, j])))
  }))
}

# `limits` has a row of two for each fair method.
sd_row <- function(model, group_factor, term, estimate, limits) {
  list(model = model, group_factor = group_factor, kind = "sd", term = term, estimate = estimate,
       conf_low = list(min = 0.88 * min(limits[, 1]), max = 1.1 * max(limits[, 1])),
       conf_high = list(min = 0.92 * min(limits[, 2]), max = 1.15 * max(limits[, 2])))
}
