# Fits each design that correlated_designs.py wrote to a folder, and saves R's log-likelihoods there.
suppressPackageStartupMessages({library(nlme); library(phylolm)})
folder <- commandArgs(trailingOnly = TRUE)[1]
designs <- read.csv(file.path(folder, "designs.csv"), colClasses = "character")
structures <- list(even = corAR1, gaps = corAR1, uneven = corCAR1, exponential = corExp, gaussian = corGaus, spherical = corSpher)
on_tree <- c(pagel = "lambda", ou = "OUrandomRoot", brownian = "BM")

by_phylolm <- function(design, data) {
  tree <- ape::read.tree(file.path(folder, paste0(design$design, ".nwk")))
  rownames(data) <- data$species
  phylolm(y ~ x + treated, data, tree, on_tree[[design$kind]], REML = design$likelihood == "reml")$logLik
}

by_nlme <- function(design, data, start) {
  form <- if (design$structure == "ar1") ~ time | g else ~ east + north | g
  correlation <- do.call(structures[[design$kind]], c(start, form = form))
  weights <- switch(design$spread, dispersion = varIdent(form = ~ 1 | treated), weights = varFixed(~ I(1 / w)))
  method <- toupper(design$likelihood)
  if (design$random == "") return(gls(y ~ x + treated, data, correlation, weights, method = method)$logLik)
  lme(y ~ x + treated, data, as.formula(paste("~", design$random, "| g")), correlation, weights, method = method)$logLik
}

# nlme gets the better of its own start and another.
fit_one <- function(i) {
  design <- designs[i, ]
  data <- read.csv(file.path(folder, paste0(design$design, ".csv")))
  quietly <- function(fit) tryCatch(suppressWarnings(fit), error = function(e) NA)
  if (design$structure == "phylo") return(quietly(by_phylolm(design, data)))
  found <- c(quietly(by_nlme(design, data, list())), quietly(by_nlme(design, data, list(0.4))))
  if (all(is.na(found))) NA else max(found, na.rm = TRUE)
}

write.csv(data.frame(peer_loglik = sapply(seq_len(nrow(designs)), fit_one)), file.path(folder, "peer.csv"), row.names = FALSE)
