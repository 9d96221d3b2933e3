# Writes the files that test_r_files.py reads. Run it from this folder.
plots <- data.frame(
  id = 1:3,
  site = c("For\u00eat", iconv("Pr\u00e9", "UTF-8", "latin1"), NA),
  dose = factor(c(10, 2, NA), levels = c(10, 2), ordered = TRUE),
  seen = as.POSIXct(c("2021-03-25 12:00", NA, "2021-03-25 18:00"), tz = "Europe/Paris"),
  soak = as.difftime(c(36, 18, NA), units = "hours"),
  label = as.character(c(1L, NA, 3L))
)
plots$z <- scale(c(1, 2, 3))
plots$pair <- cbind(1:3, 4:6)
plots$visits <- list(1, 2:3, NULL)
saveRDS(plots, "xz.rds", compress = "xz")
saveRDS(plots, "ascii.rds", ascii = TRUE, compress = FALSE)
fit <- function() stop("never run")
save(plots, fit, file = "bzip2.rda", compress = "bzip2", version = 2)
sites <- data.frame(site = "a")
save(plots, sites, file = "two.RData")
saveRDS(1:3, "vector.rds")
