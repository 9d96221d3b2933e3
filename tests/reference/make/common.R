# Helpers for the scripts that write reference cases. Run a script from the folder above make/.

CASES <- "cases"

# Export a data set of an R package as CSV, and return it as read back, so R fits what the case holds.
packaged <- function(name, package, folder = "../datasets", prepare = identity) {
  env <- new.env()
  utils::data(list = name, package = package, envir = env)
  keep(prepare(as.data.frame(env[[name]])), file.path(folder, paste0(name, ".csv")))
}

keep <- function(data, path) {
  dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
  utils::write.csv(data, path, row.names = FALSE)
  utils::read.csv(path, check.names = FALSE, stringsAsFactors = TRUE)
}

# One expected table. `rows` is a data frame (NA cells are not compared) or a list of rows.
expect <- function(table, keys, rows, tolerance = NULL, count = NULL, absent = NULL) {
  if (is.data.frame(rows)) {
    rows <- lapply(seq_len(nrow(rows)), function(i) Filter(Negate(is.na), as.list(rows[i, , drop = FALSE])))
  }
  Filter(Negate(is.null), list(table = table, keys = I(keys), count = count, tolerance = tolerance,
                               rows = unname(rows), absent = absent))
}

write_case <- function(case, spec, source, ..., refused = NULL) {
  folder <- file.path(CASES, case)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  writeLines(trimws(spec), file.path(folder, "spec.yaml"), useBytes = TRUE)
  body <- if (is.null(refused)) list(source = source, tables = list(...)) else list(source = source, refused = I(refused))
  json <- jsonlite::toJSON(body, auto_unbox = TRUE, digits = I(10), null = "null")
  writeLines(gsub('},{"', '},\n{"', json, fixed = TRUE), file.path(folder, "expected.json"), useBytes = TRUE)
}

# The ranking table for named log-likelihoods and parameter counts.
ranking_rows <- function(loglik, df, n, criterion = "AICc") {
  rows <- data.frame(model = names(loglik), n = n, df = unname(df), loglik = unname(loglik))
  rows$AIC <- -2 * rows$loglik + 2 * rows$df
  rows$AICc <- rows$AIC + 2 * rows$df * (rows$df + 1) / (n - rows$df - 1)
  rows$BIC <- -2 * rows$loglik + log(n) * rows$df
  rows$delta <- rows[[criterion]] - min(rows[[criterion]])
  rows$weight <- exp(-rows$delta / 2) / sum(exp(-rows$delta / 2))
  rows[order(rows$delta), ]
}
