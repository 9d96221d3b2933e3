# Fits each model that smooths_against_mgcv.py lists in FOLDER/models.csv, and writes FOLDER/mgcv.csv.
suppressMessages(library(mgcv))
folder <- commandArgs(TRUE)[1]
models <- read.csv(file.path(folder, "models.csv"))
rows <- lapply(seq_len(nrow(models)), function(i) {
  data <- read.csv(file.path(folder, paste0(models$case[i], ".csv")), stringsAsFactors = TRUE)
  family <- eval(parse(text = models$family[i]))
  fit <- suppressWarnings(gam(as.formula(models$formula[i]), family, data, method = "REML"))
  about <- summary(fit)
  data.frame(case = models$case[i], term = rownames(about$s.table), edf = about$s.table[, "edf"],
             p_value = about$s.table[, "p-value"], loglik = as.numeric(logLik(fit)), df = attr(logLik(fit), "df"),
             estimate = about$p.table["z", 1], std_error = about$p.table["z", 2])
})
write.csv(do.call(rbind, rows), file.path(folder, "mgcv.csv"), row.names = FALSE)
